//! Placeholders, as the launchers of BANK and shogun write them.

use super::edits::{COMMANDS, INBOX, REPORT, at_work, report, task};
use crate::scripts::shims::ON_RESULT;
use crate::support::harness::Scratch;
use serde_json::json;

#[test]
fn a_placeholder_ends_no_work_in_a_team_without_a_launcher() {
    let (team, path) = (Scratch::approved(), "queue/tasks/worker1.yaml");
    let placeholder = team.read(path);
    team.by("lead", "task create One --to worker1").ok();
    let assigned = team.read(path);
    for text in [placeholder.as_str(), "task: {status: idle}\n"] {
        team.save(path, text);
        assert_eq!((team.status("T1"), &team.read(path)), ("assigned".into(), &assigned));
    }
    team.by("lead", "inbox").ok().says("daicho task cancel");
}

#[test]
fn after_a_clean_start_nothing_from_before_it_is_owed() {
    let team = at_work();
    team.save(REPORT, report("a", "failed"));
    team.by("shogun", "send karo Yesterday").ok();
    team.save(INBOX, "messages: []\n");
    assert_eq!(team.owed("karo").len(), 2);
    for number in 1..=7 {
        team.write(&format!("queue/tasks/ashigaru{number}.yaml"), "task:\n  task_id: null\n  status: idle\n");
        team.write(&format!("queue/reports/ashigaru{number}_report.yaml"), "task_id: null\nstatus: idle\n");
    }
    team.write(INBOX, "messages: []\n");
    team.write(COMMANDS, "queue: []\n");
    team.by("shogun", "send karo Today").ok();
    assert_eq!(
        (team.owed("karo"), team.json("inbox --as karo")[0]["text"].take()),
        (vec!["read 1".to_owned()], json!("Today"))
    );
    team.assert_sound();
}

#[test]
fn a_request_that_lacks_its_ids_can_be_sent_back() {
    let (request, response) = ("queue/review/junior_to_reviewer.yaml", "queue/review/reviewer_to_junior.yaml");
    let team = Scratch::with_preset("bank");
    team.run("install shims").ok();
    let answer = |verdict: &str| {
        team.script(&format!(
            "{ON_RESULT} --verdict {verdict} --request-id unknown --task-id unknown --junior-id unknown"
        ))
    };
    team.save(request, "review_request:\n  task_id: null\n  status: pending\n  payload: Look at it\n");
    answer("ok").exits(3);
    answer("revise").ok();
    assert_eq!(team.yaml(response)["review_response"]["verdict"], "revise");
    let by_hand = "review_response:\n  verdict: revise\n  comments: [No ids]\n";
    team.save(response, by_hand);
    assert_eq!((team.read(response), team.events("--kind verdict,rule.refused").len()), (by_hand.into(), 1));
    team.save(
        request,
        "review_request:\n  task_id: T1\n  junior_id: junior1\n  status: pending\n  payload: Look at it\n",
    );
    answer("revise").ok();
    assert_eq!(team.json("task show T1")["reviews"][0]["verdict"], "revise");
}

#[test]
fn banks_cycle_of_clearing_assigning_and_approving_works_with_one_request_id() {
    let (team, path) = (Scratch::with_preset("bank"), "queue/tasks/junior1.yaml");
    let placeholder = team.read(path);
    for id in ["a", "b"] {
        for text in [task(id, "assigned", ""), placeholder.clone(), task(id, "assigned", "")] {
            team.save(path, text);
        }
        team.save("queue/reports/junior1_report.yaml", report(id, "done"));
        let ids = format!("  request_id: cmd_001\n  task_id: {id}\n  junior_id: junior1\n");
        team.save("queue/review/junior_to_reviewer.yaml", format!("review_request:\n{ids}  status: pending\n"));
        team.save("queue/review/reviewer_to_junior.yaml", format!("review_response:\n{ids}  verdict: ok\n"));
        assert_eq!(team.status(id), "done");
    }
}
