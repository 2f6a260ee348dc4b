//! Edited files flow back into the journal.

use crate::support::harness::Scratch;
use serde_json::{Value, json};

pub const COMMANDS: &str = "queue/shogun_to_karo.yaml";
pub const INBOX: &str = "queue/inbox/karo.yaml";
pub const TASK: &str = "queue/tasks/ashigaru1.yaml";
pub const REPORT: &str = "queue/reports/ashigaru1_report.yaml";

pub fn task(id: &str, status: &str, more: &str) -> String {
    format!("task:\n  task_id: {id}\n  parent_cmd: cmd_001\n  description: Do {id}\n  status: {status}\n{more}")
}

pub fn report(id: &str, status: &str) -> String {
    format!(
        "task_id: {id}\nparent_cmd: cmd_001\ntimestamp: \"2026-02-17T09:30:00\"\nstatus: {status}\nresult:\n  summary: It is {status}\n"
    )
}

fn save(team: &Scratch, path: &str, text: impl AsRef<[u8]>) {
    team.save(path, text);
    team.assert_sound();
}

/// A shogun team in which ashigaru1 has the task `a`.
pub fn at_work() -> Scratch {
    let team = Scratch::with_preset("shogun");
    save(&team, COMMANDS, "- id: cmd_001\n  command: Build it\n  north_star: Far\n  status: pending\n");
    save(&team, TASK, task("a", "assigned", "  bloom_level: L3 # mine\n"));
    team
}

fn who(team: &Scratch, kind: &str) -> Vec<Value> {
    team.events(&format!("--kind {kind}")).iter().map(|event| event["actor"].clone()).collect()
}

#[test]
fn each_edit_is_credited_to_the_role_that_makes_it() {
    let team = at_work();
    assert_eq!(team.read(TASK), task("a", "assigned", "  bloom_level: L3 # mine\n"));
    save(&team, COMMANDS, team.read(COMMANDS).replace("pending", "in_progress"));
    save(&team, TASK, team.read(TASK).replace("assigned", "in_progress"));
    team.write(REPORT, report("a", "done"));
    team.by("ashigaru1", "send gunshi reported").ok();
    let last: Vec<Value> = team.events("--actor ashigaru1").iter().map(|event| event["kind"].clone()).collect();
    assert_eq!(last, ["file.captured", "task.started", "file.captured", "result.reported", "message.sent"]);
    assert_eq!(
        team.yaml(TASK)["task"],
        json!({"task_id": "a", "parent_cmd": "cmd_001", "description": "Do a", "status": "done", "bloom_level": "L3"})
    );
    assert_eq!(who(&team, "file.captured"), ["shogun", "karo", "karo", "ashigaru1", "ashigaru1"]);
    for (kind, actor) in [("run.opened", "shogun"), ("run.started", "karo"), ("task.assigned", "karo")] {
        assert_eq!(who(&team, kind), [actor]);
    }
    assert_eq!(team.events("--kind task.assigned")[0]["via"], "file");
}

#[test]
fn an_old_copy_takes_nothing_back() {
    let team = at_work();
    team.by("shogun", "send karo first").ok();
    let (inbox, commands, assigned) = (team.read(INBOX), team.read(COMMANDS), team.read(TASK));
    team.by("karo", "inbox").ok();
    team.by("shogun", "send karo second").ok();
    save(&team, COMMANDS, format!("{commands}- id: cmd_002\n  command: More\n  project: mine\n"));
    save(&team, REPORT, report("a", "done"));
    for (path, old) in [(INBOX, &inbox), (COMMANDS, &commands), (TASK, &assigned)] {
        save(&team, path, old);
    }
    let flags: Vec<Value> =
        team.yaml(INBOX)["messages"].as_array().unwrap().iter().map(|it| json!([it["content"], it["read"]])).collect();
    assert_eq!(flags, [json!(["first", true]), json!(["second", false])]);
    assert_eq!(
        (&team.yaml(COMMANDS)[1]["project"], &team.yaml(TASK)["task"]["status"]),
        (&json!("mine"), &json!("done"))
    );
    save(&team, TASK, task("b", "assigned", ""));
    save(&team, TASK, &assigned);
    assert_eq!((team.read(TASK), team.status("b")), (task("b", "assigned", ""), "assigned".into()));
}

#[test]
fn a_new_task_supersedes_the_old_and_a_placeholder_cancels_it() {
    let team = Scratch::with_preset("shogun");
    let placeholder = team.read(TASK);
    save(&team, TASK, task("a", "assigned", ""));
    save(&team, TASK, task("b", "assigned", ""));
    assert_eq!((team.status("a"), team.owed("ashigaru1")), ("cancelled".into(), vec!["work cmd_001/b".to_owned()]));
    team.by("karo", "task create queued --run cmd_001 --to ashigaru1").ok();
    save(&team, TASK, &placeholder);
    assert!(team.owed("ashigaru1").is_empty());
    assert_eq!((team.read(TASK), team.json("task list").as_array().unwrap().len()), (placeholder, 3));
}

#[test]
fn blocked_by_redo_of_and_a_quality_check_are_understood() {
    let (team, second) = (at_work(), "queue/tasks/ashigaru2.yaml");
    save(&team, second, task("b", "blocked", "  blocked_by: [a]\n"));
    assert!(team.owed("ashigaru2").is_empty());
    save(&team, TASK, task("a2", "assigned", "  redo_of: a\n"));
    assert_eq!((team.status("a"), team.yaml(second)["task"]["blocked_by"].clone()), ("failed".into(), json!(["a2"])));
    save(&team, REPORT, report("a2", "completed"));
    assert_eq!(team.owed("ashigaru2"), ["work cmd_001/b"]);
    let check =
        |id: &str, decision: &str| format!("{}  ashigaru_task_id: a2\n  qa_decision: {decision}\n", report(id, "done"));
    save(&team, "queue/reports/gunshi_report.yaml", check("qc1", "conditional_go"));
    assert_eq!(team.json("task show a2")["reviews"][0]["verdict"], "ok");
    save(&team, "queue/reports/gunshi_report.yaml", check("qc2", "fail"));
    assert_eq!((team.status("a2"), who(&team, "verdict.given")), ("failed".into(), vec![json!("gunshi"); 2]));
    team.run("inbox --as operator").ok().says("2 failed attempts");
}

#[test]
fn karo_can_drop_a_prerequisite_by_hand() {
    let (team, second) = (at_work(), "queue/tasks/ashigaru2.yaml");
    save(&team, second, task("b", "blocked", "  blocked_by: [a]\n"));
    save(&team, second, task("b", "assigned", "  blocked_by: []\n"));
    assert_eq!(team.owed("ashigaru2"), ["work cmd_001/b"]);
}

#[test]
fn archived_messages_and_commands_are_not_put_back() {
    let team = at_work();
    team.by("shogun", "send karo old").ok();
    // Marked read and archived between two looks.
    team.write("queue/archive/inbox_karo_20260217093000.yaml", team.read(INBOX).replace("read: false", "read: true"));
    team.write(INBOX, "messages: []\n");
    team.write("queue/shogun_to_karo_archive.yaml", team.read(COMMANDS).replace("pending", "done"));
    team.write(COMMANDS, "[]\n");
    team.by("shogun", "send karo new").ok();
    assert_eq!(team.yaml(INBOX)["messages"].as_array().unwrap().len(), 1);
    assert_eq!((team.read(COMMANDS), team.json("run show cmd_001")["status"].clone()), ("[]\n".into(), json!("done")));
    save(&team, "queue/reports/ashigaru2_report_cmd_001.yaml", report("z", "done"));
    std::fs::remove_file(team.path("queue/reports/ashigaru2_report_cmd_001.yaml")).unwrap();
    assert_eq!(team.json("sync")["written"], json!([]));
    assert_eq!(team.status("z"), "done");
}

#[test]
fn an_inbox_stays_short_and_the_journal_keeps_everything() {
    let team = Scratch::with_preset("shogun");
    let entry = |n: u32| {
        format!("- {{content: text {n}, from: lord, id: m{n}, read: {}, type: note}}\n", !n.is_multiple_of(10))
    };
    save(&team, INBOX, format!("messages:\n{}", (1..=100).map(entry).collect::<String>()));
    let flags: Vec<bool> =
        team.yaml(INBOX)["messages"].as_array().unwrap().iter().map(|it| it["read"] == true).collect();
    assert_eq!((flags.iter().filter(|read| !**read).count(), flags.len()), (10, 40));
    assert_eq!(who(&team, "message.sent"), ["lord"; 100]);
}

#[test]
fn a_broken_file_is_left_in_place_warned_of_once_and_blocks_nothing() {
    let team = at_work();
    let broken = report("a", "done").replace("It is done", "fixed: it");
    save(&team, REPORT, &broken);
    save(&team, REPORT, format!("{broken}  notes: more\n"));
    assert_eq!((team.read(REPORT), team.status("a")), (format!("{broken}  notes: more\n"), "done".into()));
    let told = team.json("inbox --as ashigaru1");
    assert_eq!(told.as_array().unwrap().len(), 1);
    assert!(told[0]["text"].as_str().unwrap().starts_with(&format!("{REPORT}, line 6, column 17")), "{told}");
    save(&team, REPORT, report("a", "done"));
    assert_eq!(team.json("warning list"), json!([]));

    team.by("shogun", "send karo first").ok();
    let inbox = team.read(INBOX).replace("read: false", "read: true\n  note: a: b");
    save(&team, INBOX, &inbox);
    team.by("shogun", "send karo second").ok();
    assert_eq!(team.read(INBOX), inbox);
    assert_eq!(team.owed("karo"), ["close cmd_001", "read 2"]);
    save(&team, INBOX, inbox.replace("a: b", "b"));
    assert_eq!(team.yaml(INBOX)["messages"][2]["content"], "second");
}

#[test]
fn an_empty_or_half_written_file_is_no_edit() {
    let team = at_work();
    let (whole, length) = (team.read(TASK), team.events("").len());
    for cut in [0, 6, 18, whole.len() - 5] {
        team.write(TASK, if cut == 6 { "task" } else { &whole[..cut] });
        team.run("sync").ok();
        assert_eq!((team.read(TASK), team.events("").len()), (whole.clone(), length), "{cut}");
    }
}

#[test]
fn an_edit_that_breaks_a_rule_is_refused_and_undone() {
    let (team, path) = (Scratch::team(), "queue/tasks/worker1.yaml");
    team.run("run new work").ok();
    let placeholder = team.read(path);
    save(&team, path, task("a", "assigned", ""));
    assert_eq!((team.read(path), team.json("task list")), (placeholder, json!([])));
    team.by("lead", "inbox").ok().says("no assignment before the plan's `ok`");
    assert_eq!(team.events("--kind file.captured")[0]["content"]["text"], task("a", "assigned", ""));

    save(&team, "queue/review/senior_to_reviewer.yaml", "plan_review_request:\n  objective: Do it\n");
    save(
        &team,
        "queue/review/reviewer_to_senior.yaml",
        "plan_review_response:\n  request_id: whatever\n  verdict: OK\n",
    );
    save(&team, path, task("a", "assigned", "# approved\n"));
    save(&team, path, task("a", "done", ""));
    assert_eq!(team.read(path), task("a", "assigned", "# approved\n"));
    team.by("lead", "inbox").ok().says("no unread");
    team.by("worker1", "inbox").ok().says("has no `ok` verdict");
    save(&team, "queue/reports/worker1_report.yaml", report("a", "done"));
    assert_eq!(team.owed("reviewer"), ["review cmd_001/a.r1"]);
}

#[test]
fn a_file_as_people_save_it_gives_what_a_clean_one_gives() {
    let clean = report("a", "done");
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("---\n# my report\n{}", clean.replace('\n', "  \n").replace(": ", ":\t")),
        format!("```yaml\n{}```\n", clean.replace("status: done", "Status: \"COMPLETED\"")),
        clean.replace("\"2026-02-17T09:30:00\"", "2026/02/17 00:30 UTC").replace("status: done", "status: Done"),
        format!("status: pending\n{clean}"),
        format!("task_id: a\nstatus: pending\n---\n{clean}"),
        format!("report:\n  {}", clean.replace('\n', "\n  ")),
    ];
    let result = json!({"by": "ashigaru1", "at": "2026-02-17T00:30:00.000000Z", "status": "done", "summary": "It is done", "outputs": []});
    for text in [clean.clone()].iter().chain(&variants) {
        let team = at_work();
        save(&team, REPORT, text);
        assert_eq!((&team.json("task show a")["result"], &team.read(REPORT)), (&result, text));
        assert_eq!(
            team.json("warning list").as_array().unwrap().len(),
            usize::from(text.starts_with("status")),
            "{text}"
        );
    }
    let team = at_work();
    team.by("shogun", "send karo hi").ok();
    save(&team, INBOX, team.read(INBOX).replace("read: false", "read: \"True\""));
    assert_eq!(team.json("inbox --as karo"), json!([]));
    save(&team, REPORT, report("a", "nearly"));
    team.by("ashigaru1", "inbox").ok().says("line 4").says("\"nearly\"");
}

#[test]
fn a_symlinked_inbox_folder_is_followed_with_a_warning() {
    let team = Scratch::empty();
    // Where there is one, on another file system.
    let elsewhere = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    team.write(COMMANDS, "[]\n");
    std::os::unix::fs::symlink(elsewhere.path(), team.path("queue/inbox")).unwrap();
    team.run("init").ok().says("other checkouts may share it");
    (0..2).for_each(|_| assert_eq!(team.by("shogun", "send karo hi").ok().err, ""));
    assert_eq!(std::fs::read_to_string(elsewhere.path().join("karo.yaml")).unwrap().matches("read: false").count(), 2);
}

#[test]
fn the_dashboard_keeps_to_its_block() {
    let team = Scratch::empty();
    team.write("dashboard.md", "# Ours\nKeep this.\n");
    team.write(TASK, task("a", "assigned", ""));
    team.run("init").ok();
    assert_eq!(team.read("dashboard.md"), "# Ours\nKeep this.\n");
    team.by("karo", "task create 'Still going' --run cmd_001 --to ashigaru2").ok();
    team.write("dashboard.md", team.read("dashboard.md") + "And this.\n");
    save(&team, REPORT, report("a", "done") + "skill_candidate: {found: true, name: lint-all}\n");
    team.by("karo", "send operator 'Which licence?'").ok();
    let board = team.read("dashboard.md");
    let order = [
        "Keep this.",
        "要対応",
        "Which licence?",
        "進行中",
        "Still going",
        "本日の戦果",
        "It is done",
        "スキル化候補",
        "lint-all",
        "And this.",
    ];
    assert!(order.map(|text| board.find(text).expect(text)).is_sorted(), "{board}");
    let bank = Scratch::with_preset("bank").read("dashboard.md");
    assert!(
        bank.contains("# Status Dashboard\nLast Updated: ") && bank.contains("## Action Required\nNone\n"),
        "{bank}"
    );
}

#[test]
fn an_id_can_be_given_out_again_after_its_work_has_ended() {
    let (team, second) = (at_work(), "queue/tasks/ashigaru2.yaml");
    team.by("karo", "send ashigaru1 Go --type task_assigned").ok();
    save(&team, TASK, "task: {status: idle}\n");
    assert!(team.owed("ashigaru1").is_empty());
    save(&team, second, task("a", "assigned", ""));
    assert_eq!(team.owed("ashigaru2"), ["work cmd_001/a"]);
    save(&team, "queue/reports/ashigaru2_report.yaml", report("a", "failed"));
    save(&team, second, task("a", "assigned", "  note: try again\n"));
    save(&team, "queue/reports/ashigaru2_report.yaml", report("a", "done"));
    assert_eq!(team.status("a"), "done");
    for (from, to) in
        [("pending", "in_progress"), ("in_progress", "paused"), ("paused", "in_progress"), ("in_progress", "done")]
    {
        save(&team, COMMANDS, team.read(COMMANDS).replace(from, to));
        assert_eq!(team.json("run show cmd_001")["status"], to);
    }
    save(&team, COMMANDS, "- {id: cmd_001, command: Something else, status: pending}\n");
    assert_eq!(team.owed("karo"), ["assign cmd_001"]);
}

#[test]
fn a_report_comes_before_the_redo_that_was_saved_in_the_same_instant() {
    let (team, now) = (at_work(), std::time::SystemTime::now() - std::time::Duration::from_secs(1));
    for (path, text) in [(REPORT, report("a", "failed")), (TASK, task("a2", "assigned", "  redo_of: a\n"))] {
        team.write(path, text);
        std::fs::File::open(team.path(path)).unwrap().set_modified(now).unwrap();
    }
    team.run("sync").ok();
    let kinds: Vec<Value> =
        team.events("--kind result.reported,task.created").iter().map(|event| event["kind"].clone()).collect();
    assert_eq!(kinds, ["task.created", "result.reported", "task.created"]);
}
