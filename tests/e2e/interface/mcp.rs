//! `mcp`, spoken to as the agent CLIs do.

use crate::support::harness::Scratch;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

pub struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
}

impl Client {
    /// A server that has not been initialized.
    fn spawn(team: &Scratch, agent: &str) -> Client {
        let mut server = team
            .command("mcp")
            .env("DAICHO_AGENT", agent)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Client { answers: BufReader::new(server.stdout.take().unwrap()), server }
    }

    /// Gives the version that the server agrees to.
    fn initialize(&mut self, version: &str) -> Value {
        let hello =
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let mut result = self.ask("initialize", hello)["result"].take();
        assert_eq!(result["serverInfo"]["name"], "daicho");
        self.tell(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        result["protocolVersion"].take()
    }

    pub fn start(team: &Scratch, agent: &str) -> Client {
        let mut client = Client::spawn(team, agent);
        client.initialize("2025-06-18");
        client
    }

    fn tell(&mut self, message: impl std::fmt::Display) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.tell(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.hear()
    }

    fn hear(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The command's JSON, which is an error exactly if the result says so.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take();
        let answer: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(result["isError"], answer.get("error").is_some());
        answer
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // The server ends when its input does.
        let _ = self.server.wait();
    }
}

#[test]
fn tools_are_the_commands_with_their_rules() {
    let team = Scratch::team();
    team.run("run new 'Build it'").ok();
    let (mut lead, mut reviewer) = (Client::start(&team, "lead"), Client::start(&team, "reviewer"));
    let tools = lead.ask("tools/list", json!({}))["result"]["tools"].take();
    let tool = |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name);
    assert_eq!(tool("send").unwrap()["inputSchema"]["required"], json!(["to", "text"]));
    assert!(tool("task_diff").is_some() && tool("task_reopen").is_some());
    assert_eq!(tool("task_report").unwrap()["inputSchema"]["properties"]["no_changes"]["type"], "boolean");
    assert!(tool("task_report").is_some() && ["restore", "up", "task_help"].iter().all(|name| tool(name).is_none()));

    assert_eq!(lead.call("next", json!({}))[0]["duty"], "plan");
    let task = json!({"text": "Do it", "to": "worker1"});
    assert_eq!(lead.call("task_create", task.clone())["error"]["rules"], json!(["plan-approval"]));
    let review = lead.call("plan_submit", json!({"text": "One step"}))["review"].take();
    reviewer.call("verdict", json!({"id": review, "verdict": "ok", "comment": ["-fine", "good"]}));
    assert_eq!(lead.call("task_create", task)["task"], "cmd_001/T1");
    let vias = team.events("--kind rule.refused,plan,verdict,task.created");
    assert_eq!(vias.iter().map(|event| &event["via"]).collect::<Vec<_>>(), ["mcp"; 4]);
    assert!(team.read("queue/tasks/worker1.yaml").contains("Do it"));
    team.assert_sound();
}

#[test]
fn any_text_round_trips_and_bad_calls_leave_the_server_running() {
    let team = Scratch::team();
    let (mut lead, mut worker) = (Client::start(&team, "lead"), Client::start(&team, "worker1"));
    assert_eq!(lead.call("send", json!({"to": "workr1", "text": "x"}))["error"]["code"], "unknown_agent");
    assert_eq!(lead.call("send", json!({"to": "worker1", "txt": "x"}))["error"]["code"], "usage");
    assert_eq!(lead.call("send", json!({"text": "x"}))["error"]["code"], "usage");
    assert_eq!(lead.call("send", json!({"to": "worker1", "text": "x", "as": "reviewer"}))["error"]["code"], "refused");
    assert_eq!(lead.call("plan_submit", json!({}))["error"]["code"].as_str().map(str::is_empty), Some(false));
    assert!(lead.ask("tools/call", json!({"name": "export"}))["error"].is_object());
    let texts = ["-", "--json", "日本語\r\n'''"];
    for text in texts.iter().chain(&texts) {
        lead.call("send", json!({"to": "worker1", "text": text, "key": format!("k{}", text.len())}));
    }
    let inbox = worker.call("inbox", json!({"peek": false, "wait": 1}));
    assert_eq!(inbox.as_array().unwrap().iter().map(|message| &message["text"]).collect::<Vec<_>>(), texts);
}

#[test]
fn a_call_past_the_limits_is_refused_and_the_next_one_answered() {
    let team = Scratch::team();
    let mut lead = Client::start(&team, "lead");
    let send = |megabytes: usize| json!({"to": "worker1", "text": "x".repeat(megabytes << 20)});
    assert_eq!(lead.call("send", send(9))["error"]["code"], "text_too_large");
    assert!(lead.ask("tools/call", json!({"name": "send", "arguments": send(17)}))["error"].is_object());
    assert_eq!(lead.call("inbox", json!({})), json!([]));
    assert!(team.events("--kind message").is_empty());
}

#[test]
fn a_wait_that_is_cancelled_or_left_behind_marks_nothing_read() {
    let team = Scratch::team();
    for (round, is_cancelled) in [true, false].into_iter().enumerate() {
        let mut worker = Client::start(&team, "worker1");
        let wait = json!({"name": "inbox", "arguments": {"wait": 60, "key": format!("k{round}")}});
        worker.tell(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": wait}));
        if is_cancelled {
            worker.tell(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}));
            assert_eq!(worker.ask("ping", json!({}))["id"], 1);
        } else {
            drop(worker.server.stdin.take());
            assert_eq!(worker.hear()["result"]["isError"], true);
        }
        team.by("lead", "send worker1 Keep").ok();
        drop(worker);
        team.by("worker1", "inbox").ok().says("Keep");
    }
}

#[test]
fn no_argument_reads_the_pipes_of_the_protocol() {
    let team = Scratch::team();
    let mut lead = Client::start(&team, "lead");
    for file in ["/dev/stdin", "/dev/fd/0", "/dev/stdout"] {
        for tool in ["plan_submit", "config_propose", "playbook_review"] {
            assert_eq!(lead.call(tool, json!({"file": file}))["error"]["code"], "unreadable_file");
        }
        assert_eq!(lead.call("task_report", json!({"task": "T1", "file": file}))["error"]["code"], "unreadable_file");
    }
}

#[test]
fn a_line_that_is_not_json_gets_a_parse_error_and_batches_are_not_agreed_to() {
    let team = Scratch::team();
    let mut lead = Client::spawn(&team, "lead");
    lead.tell("hello");
    assert_eq!(lead.hear()["error"]["code"], -32700);
    assert_eq!(lead.initialize("2025-03-26"), "2025-11-25");
    lead.tell("\n{\"jsonrpc\": \"2.0\", \"id\": 7");
    let answer = lead.hear();
    assert_eq!((answer.get("id"), &answer["error"]["code"]), (Some(&Value::Null), &json!(-32700)));
    lead.tell(json!([{"jsonrpc": "2.0", "id": 8, "method": "ping"}]));
    assert_eq!(lead.hear()["error"]["code"], -32600);
    assert_eq!(lead.call("inbox", json!({})), json!([]));
    assert_eq!(Client::spawn(&team, "lead").initialize("2024-11-05"), "2024-11-05");
}

#[test]
fn a_configuration_is_proposed_and_approved_with_tools_alone() {
    let team = Scratch::team();
    let (mut worker, mut lead) = (Client::start(&team, "worker1"), Client::start(&team, "lead"));
    worker.call("config_propose", json!({"text": team.read("daicho.yaml") + "rules: {review-rounds: 7}\n"}));
    let tool = lead.call("next", json!({}))[0]["tool"].take();
    lead.call(tool["name"].as_str().unwrap(), tool["arguments"].clone());
    assert_eq!(lead.call("config_show", json!({}))["rules"]["review-rounds"], 7);
    assert!(lead.ask("tools/call", json!({"name": "config_apply"}))["error"].is_object());
}
