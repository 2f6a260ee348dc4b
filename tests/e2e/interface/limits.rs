//! Past a stated limit, each way in refuses, within a cap on memory.

use crate::support::harness::{Ran, Scratch};
use std::fs::File;

/// Runs a shell line with at most so much address space. macOS takes no such cap, and runs it without.
fn capped(team: &Scratch, megabytes: usize, line: &str) -> Ran {
    let script = format!("ulimit -v {} 2>/dev/null; {line}", megabytes << 10);
    team.program("sh").args(["-c", &script]).output().unwrap().into()
}

/// Four gigabytes that take no room on disk.
fn make_huge(team: &Scratch, path: &str) {
    team.write(path, "");
    File::options().write(true).open(team.path(path)).unwrap().set_len(4 << 30).unwrap();
}

fn alias_bomb(separator: &str, levels: usize) -> String {
    let level = |n: usize| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]{separator}", n - 1);
    format!("a0: &a0 x{separator}{}", (1..levels).map(level).collect::<String>())
}

#[test]
#[ignore = "slow: `make soak` runs it"]
fn an_endless_line_of_an_export_is_refused_where_memory_is_plenty() {
    let line = "{ printf {; cat /dev/zero; } | daicho verify --file -";
    capped(&Scratch::team(), 1200, line).exits(1).says("longer than 512 MB");
}

#[test]
fn an_endless_input_is_refused() {
    let team = Scratch::approved();
    let length = team.events("").len();
    for line in [
        "send worker1 - --as lead",
        "plan submit - --as lead",
        "config propose - --as lead",
        "playbook show -",
        "pane classify --cli claude -",
        "verify --checkpoint -",
        "checkpoint --sign -",
    ] {
        capped(&team, 256, &format!("daicho {line} </dev/zero")).exits(2).says("larger than 8 MB");
    }
    capped(&team, 256, "daicho check /dev/zero").exits(1).says("larger than 64 MB");
    capped(&team, 256, "daicho verify --file /dev/zero").exits(1).says("not a JSON object");
    let endless_line = "{ printf {; cat /dev/zero; } | daicho verify --file -";
    capped(&team, 256, endless_line).exits(1).says("its line is longer than");
    let hook = capped(&team, 256, r#"{ printf '{"prompt":"'; yes | tr -d '\n'; } | daicho hook --as lead"#).ok();
    assert_eq!((hook.out.as_str(), team.events("").len()), ("", length));
}

#[test]
fn a_huge_file_is_refused_and_left_alone() {
    let team = Scratch::team();
    make_huge(&team, "queue/inbox/lead.yaml");
    capped(&team, 256, "daicho sync").says("larger than 64 MB");
    capped(&team, 256, "daicho send lead hi --as worker1").ok();
    assert_eq!(team.path("queue/inbox/lead.yaml").metadata().unwrap().len(), 4 << 30);

    make_huge(&team, "TASK-00002-b.yaml");
    team.write("TASK-00001-a.yaml", "id: T-1\ndepends_on: [T-2]\n");
    capped(&team, 256, "daicho check TASK-00001-a.yaml").exits(1).says("depends-unknown");

    for path in ["daicho.yaml", ".daicho/store.json"] {
        let team = Scratch::team();
        make_huge(&team, path);
        let ran = capped(&team, 256, "daicho config apply").says("larger than 8 MB").says(path);
        assert_ne!(ran.exit, 0);
    }
}

#[test]
#[ignore = "slow: `make soak` runs it"]
fn an_inbox_is_never_written_larger_than_it_may_be_read() {
    // YAML spells each of these in six bytes.
    let (team, text) = (Scratch::team(), format!("a{}", "\u{1}".repeat(6 << 20)));
    team.pipe("send lead - --as worker1", text.as_bytes()).ok();
    team.pipe("send lead - --as worker1", text.as_bytes()).ok().says("would be larger than 64 MB");
    team.by("lead", "inbox --full").ok();
    assert_eq!(team.read("queue/inbox/lead.yaml").matches("read: true").count(), 1);
    team.run("sync").ok();
}

#[test]
fn yaml_that_would_fill_the_memory_is_refused() {
    let team = Scratch::team();
    for (text, cause) in [
        (alias_bomb("\n", 40), "aliases expand too far"),
        ("- ".repeat(100_000), "64 levels"),
        (format!("a: {}", "[".repeat(100_000)), "64 levels"),
        (format!("{}a{}", "{".repeat(60), ": b}".repeat(60)), "keys within keys"),
    ] {
        team.write("queue/tasks/worker1.yaml", format!("{text}\n"));
        capped(&team, 256, "daicho check queue/tasks/worker1.yaml").exits(1).says(cause);
        capped(&team, 256, "daicho plan submit queue/tasks/worker1.yaml --as lead").exits(2).says(cause);
        capped(&team, 256, "daicho sync && daicho warning list").ok().says(cause);
        let settings = Scratch::empty();
        settings.write("daicho.yaml", format!("clis:\n  {}\n", text.replace('\n', "\n  ")));
        capped(&settings, 256, "daicho init").exits(2).says("daicho.yaml");
    }
}

#[test]
#[ignore = "slow: `make soak` runs it"]
fn yaml_with_too_many_values_is_refused() {
    let team = Scratch::team();
    team.write("plan.yaml", format!("[{}]", "a,".repeat(4_000_000)));
    capped(&team, 256, "daicho plan submit plan.yaml --as lead").exits(2).says("more than 1000000 keys and values");
}

#[test]
fn values_that_are_parsed_one_by_one_get_no_allowance_each() {
    let (folder, bomb) = (Scratch::empty(), format!("[{}]", alias_bomb(", ", 10)));
    let many = |line: &dyn Fn(usize) -> String| (0..500).map(line).collect::<String>();
    folder.write("inbox/a.yaml", format!("a: b: c\n{}", many(&|n| format!("k{n}: {bomb}\n"))));
    capped(&folder, 256, "daicho check inbox/a.yaml").exits(1).says("not valid YAML");
    folder.write("p.md", format!("## phases\n{}", many(&|n| format!("### p{n}\ndone_criteria: {bomb}\n"))));
    capped(&folder, 256, "daicho playbook show p.md").ok().says("p499");
}

#[test]
fn a_file_full_of_faults_raises_a_hundred_warnings() {
    let team = Scratch::team();
    team.write("queue/tasks/worker1.yaml", (0..500).map(|n| format!("k{n}: a\nk{n}: b\n")).collect::<String>());
    team.run("sync");
    assert_eq!(team.events("--kind warning").len(), 100);
}

#[test]
fn check_lists_a_thousand_faults_and_no_number_of_warnings_hides_an_error() {
    let folder = Scratch::empty();
    folder.write("TASK-00001-a.yaml", format!("id: T-1\nhandoffs:\n{}", "- a\n".repeat(300)));
    assert_eq!(folder.run("check TASK-00001-a.yaml").exits(1).says("too-many").out.matches(": error (").count(), 1001);
    folder.write("inbox/a.yaml", format!("{}messages: [a]\n", "key: a\n".repeat(1200)));
    folder.run("check inbox/a.yaml").exits(1).says("too-many").says("has no `content`");
}

#[test]
#[ignore = "slow: `make soak` runs it"]
fn a_file_with_the_most_values_is_read_within_the_cap() {
    let folder = Scratch::empty();
    for (list, item, count) in [("a", "- [a]\n", 490_000), ("messages", "- id: a\n", 330_000)] {
        folder.write("inbox/a.yaml", format!("{list}:\n{}", item.repeat(count)));
        capped(&folder, 256, "daicho check inbox/a.yaml").exits(1).says(": error (");
    }
}

#[test]
fn a_long_history_is_adopted_with_its_read_flags() {
    let team = Scratch::empty();
    let message = |n| format!("- {{id: m{n}, from: shogun, type: note, content: c{n}, read: {}}}\n", n != 150);
    team.write("queue/inbox/karo.yaml", format!("messages:\n{}", (0..250).map(message).collect::<String>()));
    team.run("init --preset shogun").ok();
    let unread = team.json("inbox --peek --as karo");
    assert_eq!((unread.as_array().unwrap().len(), unread[0]["id"].as_str()), (1, Some("m150")));
}
