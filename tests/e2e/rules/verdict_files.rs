//! A verdict in a file or from a script meets the rules that the command does.

use crate::support::harness::Scratch;

fn check(team: &Scratch, agent: &str, id: &str, decision: &str, summary: &str) {
    let result = format!("{{summary: {summary}, ashigaru_task_id: T1, qa_decision: {decision}}}");
    team.write(
        &format!("queue/reports/{agent}_report.yaml"),
        format!("task_id: {id}\nstatus: done\nresult: {result}\n"),
    );
    team.run("sync").ok();
}

fn reported() -> Scratch {
    let team = Scratch::approved();
    team.by("lead", "task create Work --to worker1").ok();
    team.by("worker1", "task report T1 Done").ok();
    team
}

#[test]
fn a_worker_approves_nothing_through_its_own_report() {
    let team = reported();
    check(&team, "worker2", "T1_qc", "pass", "fine");
    assert_eq!((team.status("T1"), team.json("task list").as_array().unwrap().len()), ("in_review".into(), 1));
    team.by("worker2", "inbox").ok().says("worker2 may not give verdicts");
    team.by("reviewer", "verdict T1 revise --comment No").ok();
    check(&team, "reviewer", "T1_qc", "pass", "fine");
    assert_eq!(team.owed("worker1"), ["rework cmd_001/T1"]);
}

#[test]
fn a_check_that_is_saved_again_is_no_new_round_and_only_an_assigned_one_passes_what_failed() {
    let team = Scratch::with_preset("shogun");
    team.run("run new Work").ok();
    team.by("karo", "task create One --to ashigaru1").ok();
    team.by("karo", "task create Two --to ashigaru2 --depends-on T1").ok();
    team.by("ashigaru1", "task report T1 Done").ok();
    for (id, decision, summary) in
        [("qc1", "fail", "a"), ("qc1", "fail", "b"), ("qc1", "pass", "c"), ("qc2", "pass", "d")]
    {
        check(&team, "gunshi", id, decision, summary);
        assert_eq!((team.status("T1"), team.events("--kind verdict.given").len()), ("failed".into(), 1), "{summary}");
    }
    team.write(
        "queue/tasks/gunshi.yaml",
        "task: {task_id: qc3, parent_cmd: cmd_001, description: Again, status: assigned}\n",
    );
    team.run("sync").ok();
    check(&team, "gunshi", "qc3", "pass", "e");
    assert_eq!([team.status("T1"), team.status("T2")], ["done", "assigned"]);
}

#[test]
fn a_response_says_which_of_two_unanswered_revisions_it_read() {
    let team = reported();
    team.by("worker1", "task report T1 'Done better'").ok();
    for (id, status) in [("", "in_review"), ("review_id: cmd_001/T1.r2, ", "done")] {
        team.write(
            "queue/review/reviewer_to_junior.yaml",
            format!("review_response: {{{id}task_id: T1, verdict: ok}}\n"),
        );
        assert_eq!(team.status("T1"), status);
    }
}

#[test]
fn a_report_that_is_saved_with_a_new_time_keeps_its_review() {
    let team = Scratch::approved();
    team.by("lead", "task create Work --to worker1").ok();
    for time in ["09:00", "09:05"] {
        let report = format!("task_id: T1\ntimestamp: 2026-02-17 {time}\nstatus: done\nresult: Did it\n");
        team.write("queue/reports/worker1_report.yaml", report);
        assert_eq!(team.owed("reviewer"), ["review cmd_001/T1.r1"]);
    }
}
