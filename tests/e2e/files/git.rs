//! Old bytes order nothing, whether git, a backup or a copy puts them back.

use super::edits::{REPORT, TASK, at_work, report, task};
use crate::rules::properties::runner;
use crate::support::cluster::Cluster;
use crate::support::harness::Scratch;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

/// Everything that has happened but the saving of files, and who did it.
fn work(team: &Scratch) -> Vec<Value> {
    let events = team.events("").into_iter().filter(|event| !event["kind"].as_str().unwrap().starts_with("file."));
    let about = |data: &Value| json!([data["task"], data["run"], data["to"], data["persona"], data["verdict"]]);
    events.map(|event| json!([event["kind"], event["actor"], about(&event["data"])])).collect()
}

fn commit(team: &Scratch) {
    team.git("add -A").ok();
    team.git("commit -q --allow-empty -m next").ok();
}

fn track(team: &Scratch) {
    team.git("init -q").ok();
    team.git("add -f queue");
    commit(team);
}

/// Each step is `AGENT COMMAND`, or `PATH<TEXT` for a file that is saved by hand.
fn steps(preset: &str) -> Vec<String> {
    let queue = |lead: &str, reviewer: &str, one: &str, two: &str| {
        let steps = format!(
            "operator run new Build --id cmd_001|{lead} plan submit daicho.yaml|{reviewer} verdict cmd_001 revise --comment Why|\
             {lead} plan submit daicho.yaml|{reviewer} verdict cmd_001 ok|{lead} task create Drop --to {one}|\
             {lead} send {one} Wait|{lead} task cancel T1 Dangerous|{one} inbox|{lead} task create Keep --to {one}|\
             queue/tasks/{two}.yaml<{}|{one} task report T2 First|{reviewer} verdict T2 revise --comment No|\
             queue/reports/{two}_report.yaml<{}|{lead} task redo b Again|{one} task report T2 Second|{reviewer} verdict T2 ok",
            task("b", "assigned", ""),
            report("b", "failed"),
        );
        steps.split('|').map(String::from).collect()
    };
    let result = |status: &str| {
        format!(
            "work/cmd_001/results/s1.md<---\nsubtask_id: s1\npersona: builder_v1\nstatus: {status}\nquality: GREEN\n---\nx\n"
        )
    };
    match preset {
        "team" => queue("lead", "reviewer", "worker1", "worker2"),
        "bank" => queue("senior", "reviewer", "junior1", "junior2"),
        "shogun" => queue("karo", "gunshi", "ashigaru1", "ashigaru2"),
        "agentteams" => [
            "coordinator task create One",
            "coordinator handoff T-1 --to backend/api-architect --memo Go --status in_progress",
            "coordinator task create Two",
            "backend/api-architect handoff T-1 --to coordinator --memo Here --status in_review",
            "coordinator verdict T-1 revise --comment No",
            "coordinator task cancel T-2 Enough",
            "coordinator task create Three",
        ]
        .map(String::from)
        .to_vec(),
        _ => vec![
            "operator run new Build".into(),
            result("success"),
            result("failure"),
            "operator run evolve cmd_001".into(),
            "operator persona retire tester_v1".into(),
            "operator run new More".into(),
        ],
    }
}

const GIT: [&str; 12] = [
    "commit",
    "commit",
    "commit",
    "stash",
    "stash pop",
    "checkout -- .",
    "reset --hard",
    "checkout HEAD~1 -- .",
    "checkout HEAD~3 -- .",
    "checkout -f HEAD~1",
    "reset --hard HEAD~2",
    "gc -q",
];

/// `between` gives each step its git commands, each with whether daicho looks at the files after it.
fn play(preset: &str, is_tracked: bool, between: &[Vec<(usize, bool)>]) -> Vec<Value> {
    let team = Scratch::with_preset(preset);
    team.git("init -q").ok();
    if is_tracked {
        track(&team)
    } else {
        commit(&team)
    }
    for (step, commands) in steps(preset).iter().zip(between.iter().chain([Vec::new()].iter().cycle())) {
        if let Some((path, text)) = step.split_once('<') {
            team.write(path, text);
            // An edit that daicho has yet to see survives a stash.
            if commands.len() > 1 && team.git("stash").out.contains("Saved") {
                team.git("stash pop").ok();
            }
            team.run("sync").ok();
        } else {
            let (agent, line) = step.split_once(' ').unwrap();
            team.run(&format!("--as {agent} {line}"));
        }
        for (command, is_seen) in commands {
            if GIT[*command] == "commit" {
                commit(&team)
            } else {
                drop(team.git(GIT[*command]))
            }
            // A conflict in a file that is no queue file is for a person to resolve.
            if matches!(preset, "agentteams" | "tanebi") && !team.git("ls-files --unmerged").out.is_empty() {
                team.git("reset --hard").ok();
            }
            if *is_seen {
                team.run("sync").ok();
            }
        }
    }
    team.run("sync").ok();
    team.assert_sound();
    work(&team)
}

#[test]
fn git_commands_between_the_steps_of_a_run_change_no_work() {
    for (preset, is_tracked) in
        [("team", false), ("team", true), ("bank", true), ("shogun", true), ("agentteams", true), ("tanebi", true)]
    {
        let undisturbed = play(preset, is_tracked, &[]);
        assert!(undisturbed.len() > 2 * steps(preset).len(), "{preset}: {undisturbed:?}");
        let between = prop::collection::vec(prop::collection::vec((0..GIT.len(), any::<bool>()), 0..4), 17);
        let compare = |between: Vec<_>| {
            assert_eq!(play(preset, is_tracked, &between), undisturbed, "{preset} {between:?}");
            Ok(())
        };
        runner(1).run(&between.no_shrink(), compare).unwrap();
    }
}

#[test]
fn git_does_not_see_what_a_new_team_renders() {
    let team = Scratch::empty();
    team.git("init -q").ok();
    team.write("queue/tasks/email.yaml", "retries: 3\n");
    team.write("queue/secrets.yaml", "password: hunter2\n");
    assert_eq!(team.json("init")["preset"], "team");
    team.by("lead", "send operator Hello").ok();
    assert_eq!(
        team.git("status --porcelain -uall").out,
        "?? daicho.yaml\n?? queue/secrets.yaml\n?? queue/tasks/email.yaml\n"
    );
    team.run("sync").ok();
    assert_eq!(team.events("--kind file"), Vec::<Value>::new());
}

#[test]
fn a_commit_from_before_daicho_hands_out_nothing_and_a_pull_only_adds() {
    let (team, other) = (Scratch::empty(), Scratch::empty());
    team.write(TASK, task("drop", "assigned", ""));
    track(&team);
    team.write(TASK, task("a", "assigned", ""));
    commit(&team);
    team.run("init").ok();
    let before = work(&team);
    team.git("checkout HEAD~1 -- queue").ok();
    team.run("sync").ok();
    assert_eq!((work(&team), team.read(TASK)), (before, task("a", "assigned", "")));
    team.git("reset --hard").ok();
    other.git(&format!("clone -q {} .", team.root.display())).ok();
    other.write(TASK, task("b", "assigned", ""));
    commit(&other);
    team.git(&format!("pull -q {}", other.root.display())).ok();
    assert_eq!((team.owed("ashigaru1"), team.status("b")), (vec!["work cmd_001/a".to_owned()], "assigned".into()));
}

#[test]
fn a_backup_orders_nothing_however_long_ago_it_was_made() {
    let team = at_work();
    let old = team.read(TASK);
    team.by("karo", "task cancel a Dangerous").ok();
    (0..12).for_each(|number| team.save(TASK, task(&format!("t{number}"), "assigned", "")));
    for copy in [old.clone(), old.replace('\n', "\r\n"), format!("\u{feff}{old}\n")] {
        team.save(TASK, copy);
    }
    assert_eq!((team.status("a"), team.status("t11")), ("cancelled".into(), "assigned".into()));
    team.by("karo", "inbox").ok().says("an earlier version");
    let before = work(&team);
    for text in [old.as_str(), "task: {status: idle}\n"] {
        team.write(TASK, text);
        std::fs::File::open(team.path(TASK))
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(3600))
            .unwrap();
        team.run("sync").ok();
        assert_eq!(work(&team), before);
    }
    team.save(TASK, format!("{old}# on purpose\n"));
    assert_eq!(team.status("a"), "assigned");
}

#[test]
fn a_conflict_orders_nothing_and_a_checkout_ends_it() {
    let team = at_work();
    track(&team);
    let whole = team.read(REPORT);
    team.save(REPORT, format!("<<<<<<< HEAD\n{}=======\n{whole}>>>>>>> other\n", report("a", "done")));
    team.run("warning list").ok().says("merge conflict");
    team.git("checkout -- queue").ok();
    team.run("sync").ok();
    assert_eq!((team.status("a"), team.read(REPORT), team.json("warning list")), ("assigned".into(), whole, json!([])));
}

#[test]
fn a_save_on_a_host_that_lags_waits_in_line() {
    let cluster = Cluster::new("");
    let hosts = [(); 2].map(|()| Scratch::empty());
    for host in &hosts {
        host.write("daicho.yaml", format!("preset: shogun\nstore: {}\n", cluster.url("")));
        host.run("init").ok();
    }
    hosts.iter().zip(["a", "b"]).for_each(|(host, id)| host.write(TASK, task(id, "assigned", "")));
    hosts.iter().for_each(|host| drop(host.run("sync").ok()));
    assert_eq!(
        (hosts[0].owed("ashigaru1"), hosts[0].status("b")),
        (vec!["work cmd_001/a".to_owned()], "assigned".into())
    );
}

#[test]
fn the_worktrees_of_a_bare_repository_share_the_workspace_in_one_of_them() {
    let top = Scratch::empty();
    top.git("init -q -b main source").ok();
    top.git("-C source commit -q --allow-empty -m first").ok();
    for bare in ["one/app.git", "two/.git"] {
        let folder = &bare[..3];
        top.git(&format!("clone -q --bare source {bare}")).ok();
        ["main", "side"].iter().for_each(|name| drop(top.git(&format!("-C {bare} worktree add -q ../{name}")).ok()));
        top.run(&format!("-C {folder}/main init")).ok();
        top.run(&format!("-C {folder}/side send lead Hello --as operator")).ok();
        assert!(
            top.read(&format!("{folder}/main/queue/inbox/lead.yaml")).contains("Hello")
                && !top.path(folder).join("daicho.yaml").exists()
        );
    }
}
