//! OpenCode's profile, on screens and a database that the tests write. The stand-in plays the program.

use crate::support::harness::{Ran, Scratch, wait_until};
use crate::support::tmux::{PYTHON, STAND_IN, TmuxFixture};
use daicho_journal::Timestamp;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

const DATABASE: &str = ".local/share/opencode/opencode.db";

/// A screen whose composer is 40 columns wide. `text` starts on its third row.
fn screen(text: &str, footer: &str) -> String {
    let text: String = text.split('\n').map(|row| format!("  ┃  {row}\n")).collect();
    format!("  ┃ /new   New session ┃\n  ┃\n{text}  ┃\n  ┃  Build · large\n  ╹{}\n   {footer}\n", "▀".repeat(37))
}

#[test]
fn its_screens_are_read() {
    let (scratch, sidebar) = (Scratch::empty(), format!("{}~/project", " ".repeat(37)));
    let beside_japanese = format!("{}  ~/project", "語".repeat(17));
    let cut = |text: &str| format!("\n  ┃\n  ┃  {text}\n  ~/project▀▀▀▀\n");
    let start = "Ask anything… \"Fix the\nbuild\"";
    for (options, screen, state, composer) in [
        ("", screen("", "~/interrupt"), "idle", ""),
        ("", screen(start, ""), "idle", ""),
        ("", screen(&sidebar, ""), "idle", ""),
        ("", screen(&beside_japanese, ""), "draft", &"語".repeat(17)),
        ("", screen("/new", ""), "draft", "/new"),
        ("", screen("one\n\n", ""), "draft", "one\n\n"),
        ("", screen("", "⬝⬝■■■⬝⬝⬝  esc"), "busy", ""),
        ("", screen("", "").replace("Build · large", "Shell"), "dialog", ""),
        ("--cursor-hidden", screen("", ""), "dialog", ""),
        ("--cursor-hidden", "  ┃\n  ┃  △ Permission required\n  ┃\n  ┃  Allow once\n".into(), "dialog", ""),
        ("", cut("Ask anything… \"Fix it\""), "idle", ""),
        ("", cut("half"), "draft", "half"),
        ("", cut(""), "unknown", ""),
        ("", format!("╹{}\n", "▀".repeat(9)), "unknown", ""),
    ] {
        let line = format!("pane classify - --cli opencode --command opencode --cursor 5,2 --json {options}");
        let read = scratch.pipe(&line, screen.as_bytes()).ok().json();
        assert_eq!((&read["state"], read["composer"].as_str().unwrap_or("")), (&json!(state), composer), "{screen}");
    }
}

/// A team whose worker is the stand-in under OpenCode's profile, with the stand-in's composer.
fn team() -> TmuxFixture {
    let stage = TmuxFixture::empty();
    let profile = json!({
        "like": "opencode", "launch": [*PYTHON, STAND_IN, stage.root], "settle_ms": 200, "version": null,
        "prompt_args": ["--", "{prompt}"],
        "composer": {"top": "^───", "bottom": "^─+", "prompt": "^❯", "padding": null, "shows_cursor": false},
    });
    let agents = json!({"lead": {"cli": "none"}, "worker1": {"cli": "stand-in", "model": "acme/large"}});
    stage.write("daicho.yaml", json!({"agents": agents, "clis": {"stand-in": profile}}).to_string());
    stage.run("init").ok();
    stage
}

/// The columns of OpenCode's database that the profile reads.
struct Database(Connection);

impl Database {
    fn create(stage: &Scratch) -> Database {
        stage.write(DATABASE, "");
        let connection = Connection::open(stage.path(DATABASE)).unwrap();
        let schema = "pragma journal_mode = wal; pragma synchronous = off;
            create table session (id, parent_id, directory, time_created);
            create table message (session_id, time_created, data);
            create table part (session_id, data)";
        connection.execute_batch(schema).unwrap();
        Database(connection)
    }

    fn begin(&self, id: &str, parent: Option<&str>, folder: &str, prompt: &str) {
        let now = Timestamp::now().utc().timestamp_millis();
        self.0.execute("insert into session values (?, ?, ?, ?)", params![id, parent, folder, now]).unwrap();
        self.0.execute("insert into part values (?, ?)", [id, &json!({"text": prompt}).to_string()]).unwrap();
        self.add(id, json!({"role": "user", "model": {"providerID": "acme", "modelID": "large"}}));
    }

    fn add(&self, id: &str, message: Value) {
        let insert = "insert into message select ?, max(?, coalesce(max(time_created), 0) + 1), ? from message";
        self.0.execute(insert, params![id, Timestamp::now().utc().timestamp_millis(), message.to_string()]).unwrap();
    }
}

fn reply(output: i64, finish: Option<&str>) -> Value {
    let tokens = json!({"input": 100, "output": output, "reasoning": 1, "cache": {"read": 2000, "write": 30}});
    json!({"role": "assistant", "providerID": "acme", "modelID": "large", "tokens": tokens, "finish": finish})
}

#[test]
fn its_conversation_is_found_in_the_database_and_counted_once_and_resumed() {
    let stage = team();
    let database = Database::create(&stage);
    stage.run("up").ok();
    let (prompt, folder) = (stage.submitted("worker1").remove(0), stage.root.canonicalize().unwrap());
    let folder = folder.to_str().unwrap();
    database.begin("ses_elsewhere", None, "/elsewhere", &prompt);
    database.begin("ses_persons", None, folder, "Something else");
    database.begin("ses_child", Some("ses_own"), folder, &prompt);
    database.begin("ses_grandchild", Some("ses_child"), folder, "Look");
    database.begin("ses_own", None, folder, &prompt);
    wait_until("it is found", || stage.count("conversation.identified") == 1);
    stage.run("notify --stop").ok();
    for (id, output) in [("ses_own", 9), ("ses_child", 19), ("ses_grandchild", 39), ("ses_persons", 999)] {
        database.add(id, reply(output, Some("stop")));
    }
    database.add("ses_own", reply(0, None));
    let usage = |keys: &[&str]| {
        let rows = stage.json("usage --by model");
        Value::from_iter(keys.iter().map(|key| rows[0][key].clone()))
    };
    assert_eq!(
        usage(&["key", "input", "output", "cache_read", "cache_write"]),
        json!(["acme/large", 300, 70, 6000, 90])
    );
    let finish = "update message set data = ? where rowid = (select max(rowid) from message)";
    database.0.execute(finish, [reply(4, Some("stop")).to_string()]).unwrap();
    assert_eq!([usage(&["output"]), usage(&["output"])], [json!([75]), json!([75])]);

    database.0.execute_batch("alter table message rename to moved").unwrap();
    stage.run("usage").ok().says("75+").says("no such table: message");
    database.0.execute_batch("alter table moved rename to message").unwrap();
    assert_eq!(stage.json("usage")[0]["complete"], true);
    database.add("ses_own", reply(-5, Some("stop")));
    stage.run("usage").ok().says("75+");

    stage.run("down").ok();
    database.0.execute_batch("alter table session rename to damaged").unwrap();
    stage.run("up").ok();
    stage.run("doctor").says("its database cannot be read: no such table: session");
    database.0.execute_batch("alter table damaged rename to session").unwrap();
    stage.run("agent model worker1 small").exits(2).says("PROVIDER/MODEL");
    // It would ignore another model in the old conversation.
    stage.run("agent model worker1 acme/small").ok();
    stage.await_alert("could not resume conversation ses_own");
    wait_until("it has started again", || stage.logged("worker1", "started").len() == 3);
    let expected = [json!(["--model", "acme/large", "--session", "ses_own"]), json!(["--model", "acme/small"])];
    assert_eq!(stage.logged("worker1", "started")[1..], expected);
}

#[test]
fn a_conversation_whose_database_is_deleted_is_not_resumed() {
    let stage = team();
    let database = Database::create(&stage);
    stage.run("up").ok();
    let folder = stage.root.canonicalize().unwrap();
    database.begin("ses_own", None, folder.to_str().unwrap(), &stage.submitted("worker1")[0]);
    wait_until("it is found", || stage.count("conversation.identified") == 1);
    stage.run("down").ok();
    std::fs::remove_file(stage.path(DATABASE)).unwrap();
    stage.run("up").ok().says("starts a new conversation").says("ses_own");
}

#[test]
fn its_rules_follow_the_users_and_a_long_line_is_pasted_in_pieces() {
    let stage = team();
    let up = stage.command("up").env("OPENCODE_PERMISSION", r#"{"webfetch": "deny", "bash": "ask"}"#).output();
    Ran::from(up.unwrap()).ok();
    let line = "語".repeat(149) + "🙂 end";
    stage.run(&format!("agent reset worker1 --prompt '{line}'")).ok();
    assert_eq!(stage.await_lines("worker1", 3)[1..], ["/new", &line]);
    assert!(stage.bytes("worker1").contains("語\x1b[201~\x1b[200~🙂 end"));

    let rules = stage.in_pane("worker1", "printenv OPENCODE_PERMISSION").ok().out;
    assert!(rules.starts_with(r#"{"webfetch":"deny","bash":"ask","bash*":{"daicho *":"ask","#), "{rules}");
    assert!(rules.contains(r#""daicho task report *":"allow""#) && !rules.contains("evidence"), "{rules}");
}

#[test]
fn the_users_own_files_stay_whole() {
    let team = Scratch::empty();
    team.write("daicho.yaml", "agents: {lead: {cli: opencode}}");
    team.run("init").ok();
    team.write("CLAUDE.md", "Ours.\n");
    team.write("opencode.json", r#"{"theme": "x", "mcp": {"mine": {"type": "remote"}}}"#);
    team.run("install instructions").ok();
    assert!(team.read("AGENTS.md").contains("Also read `CLAUDE.md`"));
    team.run("install mcp").ok();
    team.run("install mcp").ok().says("already in opencode.json");
    let settings: Value = serde_json::from_str(&team.read("opencode.json")).unwrap();
    assert_eq!((&settings["theme"], &settings["mcp"]["mine"]), (&json!("x"), &json!({"type": "remote"})));
    assert_eq!(settings["mcp"]["daicho"], json!({"type": "local", "command": ["daicho", "mcp"]}));

    for odd in ["{\n  theme: x\n}", "[]", r#"{"mcp": []}"#] {
        team.write("opencode.json", odd);
        team.run("install mcp").exits(2).says("was left as it is");
        assert_eq!(team.read("opencode.json"), odd);
    }
}

#[test]
fn comments_and_trailing_commas_in_its_settings_are_kept() {
    let team = Scratch::empty();
    team.run("init --agents lead:opencode").ok();
    for (top, rest) in [
        ("// Nothing yet.\n", ""),
        ("// Ours.\r\n{\r\n\t\"theme\": \"a // b\", /* dark */\r\n\t\"size\": 1.50,", "\r\n}\r\n"),
        ("{\n  \"mcp\": {\"hidden\": {}},\n  \"mcp\": {\n    // None so far.", "\n  },\n}\n"),
    ] {
        team.write("opencode.json", [top, rest].concat());
        team.run("install mcp").ok();
        let written = team.read("opencode.json");
        assert!(written.starts_with(top) && written.contains(r#"["daicho", "mcp"]"#), "{written}");
        team.run("install mcp").ok().says("already in opencode.json");
    }
}

#[test]
fn a_profile_that_cannot_work_is_refused() {
    let team = Scratch::empty();
    for (keys, cause) in [
        ("allow_variable: {name: -i}", "letters, digits"),
        ("allow_variable: {entries: [[allow]]}", "one or more keys"),
        ("private_variables: ['']", "every variable"),
        ("mcp: {format: toml}", "only for `mcp` with `format: json`"),
        ("composer: {top: x}", "may take the place"),
        ("longest_paste: 0", "longest_paste"),
    ] {
        team.write("daicho.yaml", format!("clis: {{opencode: {{{keys}}}}}"));
        team.run("init").exits(2).says(cause);
    }
    team.write("daicho.yaml", "agents: {lead: {cli: opencode, model: large}}");
    team.run("init").exits(2).says("PROVIDER/MODEL");
}
