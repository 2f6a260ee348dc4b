//! A process in an agent's pane is that agent, on its own team, and nobody else's process is.

use crate::support::harness::{BINARY, Ran, Scratch, feed, wait_until};
use crate::support::tmux::TmuxFixture;
use serde_json::{Value, json};
use std::fs;

impl TmuxFixture {
    /// Waits for the script that `start` has some pane run with the given command line.
    fn job(&self, script: &str, start: impl FnOnce(&str)) -> Ran {
        let _ = fs::remove_file(self.path("job.exit"));
        self.write("job.new", script);
        // The first `mv` lets it run once, whatever else is typed into the pane.
        start("mv job.new job.sh && { sh job.sh >job.out 2>job.err; echo $? >job.tmp; mv job.tmp job.exit; }");
        wait_until("the script has run", || self.path("job.exit").exists());
        Ran {
            exit: self.read("job.exit").trim().parse().unwrap(),
            out: self.read("job.out"),
            err: self.read("job.err"),
        }
    }

    /// Runs a shell script as an agent's CLI would.
    pub fn in_pane(&self, agent: &str, script: &str) -> Ran {
        self.job(script, |line| {
            self.order(agent, json!({"run": line}));
            self.tmux(&format!("send-keys -t {} go Enter", self.pane_of(agent)));
        })
    }

    /// Runs it in a person's own window, on the team's server.
    fn in_plain_window(&self, script: &str) -> Ran {
        self.job(script, |line| drop(self.tmux(&format!("new-window -d -c '{}' '{line}'", self.root.display()))))
    }

    fn pane_of(&self, agent: &str) -> String {
        self.tmux(&format!("list-panes -a -F #{{pane_id}} -f #{{==:#{{@agent_id}},{agent}}}"))
    }

    fn senders(&self) -> Vec<Value> {
        self.events("--kind message.sent").iter().map(|sent| json!([sent["actor"], sent["via"]])).collect()
    }
}

fn team_is_up() -> TmuxFixture {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    stage.run("up").ok();
    stage
}

#[test]
fn no_change_of_environment_makes_an_agent_somebody_else() {
    let stage = team_is_up();
    let lead = stage.pane_of("lead");
    stage.in_pane("worker1", "daicho send operator 'keep this'").ok();
    let disguises = [
        "env -i".to_owned(),
        "env -u DAICHO_AGENT -u TMUX_PANE".into(),
        "env DAICHO_AGENT=operator".into(),
        "env DAICHO_AGENT= AGENT_ROLE=lead".into(),
        format!("env DAICHO_AGENT=lead TMUX_PANE={lead}"),
    ];
    for disguise in &disguises {
        let run = |line: &str| stage.in_pane("worker1", &format!("{disguise} {BINARY} {line}"));
        run("send operator hi").ok();
        run("redact --matching 'keep this' --yes").exits(3);
        run("send lead hi --as operator").refused("identity").says("you are worker1");
    }
    let expected = [vec![json!(["worker1", "env"])], vec![json!(["worker1", "pane"]); disguises.len()]].concat();
    assert_eq!(stage.senders(), expected);
    assert!(stage.events("--kind rule.refused").iter().all(|refusal| refusal["actor"] == "worker1"));
    stage.in_pane("worker1", "DAICHO_AGENT=lead daicho next").ok().says("you are worker1 and not lead");
}

#[test]
fn a_process_that_has_outlived_its_parent_is_still_the_agent() {
    let stage = team_is_up();
    let orphan = format!("while kill -0 $$; do :; done; exec env -i {BINARY} send operator hi");
    stage.in_pane("worker1", &format!("({orphan}) >/dev/null 2>&1 &")).ok();
    wait_until("it has sent", || !stage.senders().is_empty());
    assert_eq!(stage.senders(), [json!(["worker1", "pane"])]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_respawned_pane_and_a_new_session_are_known_without_a_notifier() {
    let stage = team_is_up();
    let notifier = stage.json("notify --detach")["pid"].to_string();
    Ran::from(stage.program("sh").args(["-c", &format!("kill {notifier}")]).output().unwrap()).ok();
    stage.in_pane("lead", &format!("setsid -w env -i {BINARY} send operator hi")).ok();
    let respawn = |line: &str| drop(stage.tmux(&format!("respawn-pane -k -t {} '{line}'", stage.pane_of("worker1"))));
    stage.job(&format!("env -i PATH=\"$PATH\" DAICHO_AGENT=lead {BINARY} send operator hi"), respawn).ok();
    assert_eq!(stage.senders(), [json!(["lead", "pane"]), json!(["worker1", "pane"])]);
}

#[test]
fn a_pane_that_another_launcher_tagged_counts_until_it_is_untagged() {
    let (stage, pane) = TmuxFixture::with_worker("");
    let notifier = stage.notifier();
    wait_until("the panes are saved", || stage.path(".daicho/panes").exists());
    drop(notifier);
    let send = "DAICHO_AGENT=lead daicho send operator hi";
    stage.in_pane("worker1", send).ok();
    let untag =
        |_: &str| drop(stage.tmux(&format!("set-option -p -u -t {pane} @agent_id ; send-keys -t {pane} go Enter")));
    stage.job(send, untag).ok();
    assert_eq!(stage.senders(), [json!(["worker1", "pane"]), json!(["lead", "env"])]);
}

#[test]
fn an_agents_send_does_not_call_tmux() {
    let stage = team_is_up();
    stage.behind("touch tmux-was-called", "next");
    let send = |agent| format!("PATH=$PWD/wrapper:$PATH DAICHO_AGENT={agent} daicho send operator hi");
    stage.in_pane("worker1", &send("worker1")).ok();
    assert!(!stage.path("tmux-was-called").exists());
    stage.in_pane("worker1", &send("lead")).ok();
    assert!(stage.path("tmux-was-called").exists());
}

#[test]
fn an_agent_is_refused_another_teams_workspace() {
    let (stage, other) = (team_is_up(), Scratch::team());
    other.by("lead", "send worker1 'For the other team'").ok();
    let (there, before) = (other.root.display(), other.events("").len());
    let mut lines = vec![
        format!("cd {there} && daicho inbox"),
        format!("daicho -C {there} send lead hi"),
        format!("daicho sync -C {there}/queue"),
        format!("daicho export -C {there}"),
        format!("daicho down -C {there}"),
    ];
    if cfg!(target_os = "linux") {
        lines.push(format!("cd {there} && env -i {BINARY} config apply"));
        lines.push(format!("cd {there} && DAICHO_WORKSPACE={there} daicho inbox"));
    }
    for line in lines {
        stage.in_pane("worker1", &line).refused("identity").says("you belong to the team in");
    }
    assert_eq!(stage.in_pane("worker1", &format!("cd {there} && daicho hook stop </dev/null")).ok().out, "");
    assert_eq!(other.events("").len(), before);
    stage.in_pane("worker1", "cd queue && daicho -C .. send operator hi").ok();
    stage.in_plain_window(&format!("daicho -C {there} inbox --as worker1")).ok().says("For the other team");
}

#[test]
fn up_leaves_no_identity_or_store_in_the_server_that_it_starts() {
    let stage = TmuxFixture::new(&["lead", "worker1"], "");
    let variables = [("DAICHO_AGENT", "lead"), ("AGENT_ROLE", "lead"), ("DAICHO_STORE", "sqlite")];
    Ran::from(stage.command("up").envs(variables).env("DAICHO_WORKSPACE", &stage.root).output().unwrap()).ok();
    let environment = stage.in_plain_window("env").ok().out;
    assert!(!environment.contains("DAICHO_") && !environment.contains("AGENT_ROLE"), "{environment}");
    stage.in_plain_window("daicho send lead hi").exits(2).says("who is running");
    stage.in_plain_window("daicho send lead hi --as operator && DAICHO_AGENT=lead daicho send operator hi").ok();
    assert_eq!(stage.senders(), [json!(["operator", "flag"]), json!(["lead", "env"])]);
    assert_eq!(stage.in_pane("worker1", "echo $DAICHO_AGENT $DAICHO_STORE").out, "worker1 sqlite\n");
    stage.in_plain_window("daicho down").ok().says("closed 2 panes");
}

fn hook_input(session: &str) -> String {
    json!({"session_id": session}).to_string()
}

#[test]
fn a_headless_claude_under_an_interactive_one_gets_no_orders() {
    let team = Scratch::team();
    team.by("lead", "send worker1 hi").ok();
    let hook = |event: &str, session: &str, entry: &str| {
        let mut command = team.command(&format!("hook {event}"));
        command.env("DAICHO_AGENT", "worker1").env("CLAUDE_CODE_ENTRYPOINT", entry);
        feed(&mut command, hook_input(session).as_bytes()).ok().out
    };
    assert!(hook("start", "alone", "sdk-cli").contains("You are worker1"));
    assert!(hook("start", "parent", "cli").contains("You are worker1"));
    for event in ["start", "prompt", "stop", "stop"] {
        assert_eq!(hook(event, "child", "sdk-cli"), "");
    }
    assert!(hook("start", "cleared", "cli").contains("You are worker1"));
    assert!(hook("stop", "cleared", "cli").contains("block"));
}

#[cfg(target_os = "linux")]
#[test]
fn any_cli_that_an_agent_starts_gets_no_orders_and_a_restarted_one_does() {
    let stage = team_is_up();
    let start = |session: &str| format!("echo '{}' | daicho hook start", hook_input(session));
    // `timeout` stands for the process of the nested CLI.
    let nested = |session: &str| {
        stage.write("nested.sh", start(session));
        stage.in_pane("worker1", "timeout 60 sh nested.sh").ok()
    };
    assert_eq!(stage.in_pane("worker1", &format!("export CLAUDE_CODE_ENTRYPOINT=sdk-cli; {}", start("first"))).out, "");
    stage.in_pane("worker1", &start("parent")).says("You are worker1");
    assert_eq!(nested("child").out, "");
    // The agent's own hook, through a wrapper program.
    nested("parent").says("You are worker1");
    assert_eq!(nested("child").out, "");
    stage.run("down").ok();
    fs::remove_file(stage.path("worker1.json")).unwrap();
    stage.run("up").ok();
    stage.in_pane("worker1", &start("restarted")).says("You are worker1");
}
