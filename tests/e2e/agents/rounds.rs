//! A whole BANK round and a whole shogun round in tmux. The stand-ins know nothing of daicho: each time a line is
//! submitted to one, it takes its next step, with the old scripts and plain file edits.

use crate::scripts::shims::ON_RESULT;
use crate::support::harness::wait_until;
use crate::support::tmux::TmuxFixture;
use serde_json::json;

/// `tell` is how BANK's agents notify each other where no script does it.
const PRELUDE: &str = r#"set -e
pane() { tmux list-panes -a -F '#{pane_id} #{@agent_id}' | sed -n "s/ $1\$//p"; }
tell() { tmux send-keys -t "$(pane "$1")" -l "$2"; tmux send-keys -t "$(pane "$1")" Enter; }
swap() { sed "s/$2/$3/" "$1" > "$1.new"; mv "$1.new" "$1"; }
read_inbox() { swap "queue/inbox/$DAICHO_AGENT.yaml" 'read: false' 'read: true'; }
write() { bash scripts/inbox_write.sh "$1" "$2" "$3" "$DAICHO_AGENT"; }
task() { printf 'task:\n  task_id: %s\n  description: Do %s\n  status: %s\n%b' "$2" "$2" "$3" "$4" > "queue/tasks/$1.yaml"; }
report() { printf 'task_id: %s\nstatus: %s\nresult:\n  summary: %s\n%b' "$1" "$2" "$3" "$4" > "queue/reports/${DAICHO_AGENT}_report.yaml"; }
ask() { printf 'review_request:\n  request_id: %s\n  task_id: %s\n  junior_id: %s\n  status: pending\n' "$@" > queue/review/junior_to_reviewer.yaml; tell reviewer 'Review it'; }
plan() { printf 'plan_review_request:\n  request_id: req_001\n  objective: %s\n' "$1" | ./templates/senior_submit_plan.sh --reviewer-pane "$(pane reviewer)"; }
"#;

/// Gives each agent its steps, starts the round with `opening`, and waits for the last step of all.
fn play(preset: &str, steps: &[(&str, &str)], opening: &str) -> TmuxFixture {
    let mut agents: Vec<&str> = steps.iter().map(|(agent, _)| *agent).collect();
    agents.extend((preset == "shogun").then_some("shogun"));
    agents.sort();
    agents.dedup();
    let stage = TmuxFixture::new(&agents, &format!("preset: {preset}"));
    stage.run("install shims").ok();
    for (index, (agent, step)) in steps.iter().enumerate() {
        stage.write(&format!("steps/{agent}/{index:02}"), format!("{PRELUDE}{step}\ntouch taken-{index}\n"));
    }
    for agent in &agents {
        stage.open(agent);
        let next =
            format!("step=$(ls steps/{agent}/* | head -n 1); mv $step {agent}.sh && bash {agent}.sh >> output 2>&1");
        stage.order(agent, json!({"run": next}));
    }
    stage.write("opening.sh", format!("{PRELUDE}{opening}"));
    stage.script("opening.sh").ok();
    for (index, step) in steps.iter().enumerate() {
        wait_until(&format!("step {index} is taken: {step:?}"), || stage.path(&format!("taken-{index}")).exists());
    }
    stage.run("sync").ok();
    for agent in agents {
        let lines = stage.submitted(agent);
        let woken = lines.iter().filter(|line| *line != "/clear").count();
        assert_eq!(woken, steps.iter().filter(|(other, _)| *other == agent).count(), "{agent}: {lines:?}");
    }
    assert_eq!(
        (stage.json("status")["obligations"].clone(), stage.count("rule,warning")),
        (json!([]), 0),
        "{}",
        stage.read("output")
    );
    stage.assert_sound();
    stage
}

fn story(stage: &TmuxFixture) -> Vec<String> {
    let events = stage.events("--kind run.opened,run.closed,plan,verdict,result.reported,task.assigned");
    let line = |event: &serde_json::Value| {
        let details = ["task", "verdict", "outcome"]
            .map(|key| event["data"][key].as_str().map(|text| text.rsplit('/').next().unwrap()));
        let words = [event["actor"].as_str(), event["kind"].as_str()].into_iter().chain(details).flatten();
        words.collect::<Vec<_>>().join(" ")
    };
    events.iter().map(line).collect()
}

fn clears(stage: &TmuxFixture, agent: &str) -> usize {
    stage.submitted(agent).iter().filter(|line| *line == "/clear").count()
}

#[test]
fn a_bank_round() {
    let on_plan = |verdict: &str| {
        format!(
            "./templates/reviewer_finalize.sh --mode plan --output queue/review/reviewer_to_senior.yaml --verdict {verdict} --request-id req_001"
        )
    };
    let on_result = |id: &str, task: &str, junior: &str, verdict: &str| {
        format!("./{ON_RESULT} --request-id {id} --task-id {task} --junior-id {junior} --verdict {verdict}")
    };
    let clear = |number: u8| format!("./templates/senior_clear_junior.sh $(pane junior{number}) 'Stand by' {number}");
    let stage = play(
        "bank",
        &[
            ("senior", "plan first"),
            ("reviewer", &on_plan("revise")),
            ("senior", "plan second"),
            ("reviewer", &on_plan("ok")),
            (
                "senior",
                "./templates/senior_reset_report.sh 1; task junior1 T1 assigned; task junior2 T2 blocked '  blocked_by: [T1]\\n'; tell junior1 Go",
            ),
            ("junior1", "report T1 done first; tell senior Done"),
            ("senior", "ask rev_1 T1 junior1"),
            ("reviewer", &on_result("rev_1", "T1", "junior1", "revise")),
            ("senior", "tell junior1 Revise"),
            ("junior1", "report T1 done second; tell senior Done"),
            ("senior", "ask rev_2 T1 junior1"),
            ("reviewer", &on_result("rev_2", "T1", "junior1", "ok")),
            ("senior", &format!("{}; task junior2 T2 assigned; tell junior2 Go", clear(1))),
            ("junior1", "true"),
            ("junior2", "report T2 failed stuck; tell senior Failed"),
            (
                "senior",
                "./templates/senior_reset_report.sh 2; task junior2 T2b assigned '  redo_of: T2\\n'; tell junior2 Again",
            ),
            ("junior2", "report T2b done mended; tell senior Done"),
            ("senior", "ask rev_3 T2b junior2"),
            ("reviewer", &on_result("rev_3", "T2b", "junior2", "ok")),
            ("senior", &format!("{}; tell manager Finished", clear(2))),
            ("junior2", "true"),
            ("manager", "echo 'queue: []' > queue/manager_to_senior.yaml"),
        ],
        "printf 'queue:\\n  - request_id: req_001\\n    objective: Value it\\n' > queue/manager_to_senior.yaml; tell senior 'A request'",
    );
    let expected = [
        "manager run.opened",
        "senior plan.submitted",
        "reviewer verdict.given revise",
        "senior plan.submitted",
        "reviewer verdict.given ok",
        "senior task.assigned T1",
        "senior task.assigned T2",
        "junior1 result.reported T1 done",
        "reviewer verdict.given T1 revise",
        "junior1 result.reported T1 done",
        "reviewer verdict.given T1 ok",
        "junior2 result.reported T2 failed",
        "senior task.assigned T2b",
        "junior2 result.reported T2b done",
        "reviewer verdict.given T2b ok",
        "manager run.closed",
    ];
    assert_eq!(story(&stage), expected);
    assert_eq!((clears(&stage, "junior1"), clears(&stage, "junior2")), (1, 1));
}

#[test]
fn a_shogun_round() {
    let check = |id: &str, task: &str, decision: &str| {
        format!(
            "read_inbox; report {id} done checked '  ashigaru_task_id: {task}\\n  qa_decision: {decision}\\n'; write karo Checked report_received"
        )
    };
    let work = |task: &str| {
        format!(
            "read_inbox; swap queue/tasks/$DAICHO_AGENT.yaml assigned in_progress; report {task} done worked; write gunshi Done report_received"
        )
    };
    let stage = play(
        "shogun",
        &[
            (
                "karo",
                "read_inbox; swap queue/shogun_to_karo.yaml pending in_progress; task ashigaru1 a assigned; write ashigaru1 Go task_assigned",
            ),
            ("ashigaru1", &work("a")),
            ("gunshi", &check("qc1", "a", "fail")),
            (
                "karo",
                "read_inbox; task ashigaru1 a2 assigned '  redo_of: a\\n'; task ashigaru2 b blocked '  blocked_by: [a2]\\n'; write ashigaru1 Redo clear_command",
            ),
            ("ashigaru1", &work("a2")),
            ("gunshi", &check("qc2", "a2", "go")),
            ("karo", "read_inbox; task ashigaru2 b assigned '  blocked_by: []\\n'; write ashigaru2 Go task_assigned"),
            ("ashigaru2", &work("b")),
            ("gunshi", &check("qc3", "b", "pass")),
            ("karo", "read_inbox; swap queue/shogun_to_karo.yaml in_progress done"),
        ],
        "printf -- '- id: cmd_001\\n  command: Build it\\n  status: pending\\n' > queue/shogun_to_karo.yaml; bash scripts/inbox_write.sh karo New cmd_new shogun",
    );
    let expected = [
        "shogun run.opened",
        "karo task.assigned a",
        "ashigaru1 result.reported a done",
        "gunshi verdict.given a revise",
        "karo task.assigned a2",
        "karo task.assigned b",
        "ashigaru1 result.reported a2 done",
        "gunshi verdict.given a2 ok",
        "ashigaru2 result.reported b done",
        "gunshi verdict.given b ok",
        "karo run.closed",
    ];
    // A check is also a task of gunshi's own, done as it is reported.
    assert_eq!(story(&stage).into_iter().filter(|line| !line.contains(" qc")).collect::<Vec<_>>(), expected);
    assert_eq!((clears(&stage, "ashigaru1"), clears(&stage, "ashigaru2")), (2, 1));
}
