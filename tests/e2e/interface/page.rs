//! The audit page, from `serve` and from `report`, in a real browser.

use crate::support::browser::Browser;
use crate::support::harness::{Scratch, wait_until};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

const NOTHING: &[&str] = &[];
const HOSTILE: &str = "</script><!--<script>window.pwned=1</script><img src=x onerror=window.pwned=1>{{nonce}}";

struct Server {
    process: Child,
    url: String,
    address: String,
    token: String,
}

impl Server {
    fn start(scratch: &Scratch) -> Server {
        let mut process = scratch.command("--json serve").stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Server { process, address: address.into(), token: token.into(), url }
    }

    /// The whole response.
    fn request(&self, method: &str, target: &str, host: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let request = format!("{method} {target} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn json(&self, target: &str) -> Value {
        let response = self.request("GET", &format!("{target}&token={}", self.token), &self.address);
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Writes a report, and gives its address.
fn report(scratch: &Scratch, name: &str, options: &str) -> String {
    scratch.run(&format!("report --html {name} {options}")).ok();
    format!("file://{}", scratch.path(name).display())
}

fn seqs(scratch: &Scratch, filters: &str) -> Vec<u64> {
    scratch.events(filters).iter().map(|event| event["seq"].as_u64().unwrap()).collect()
}

/// Changes the stored events behind daicho's back.
fn tamper(scratch: &Scratch, statement: &str) {
    let database = rusqlite::Connection::open(scratch.path(".daicho/journal.db")).unwrap();
    database.execute_batch("DROP TRIGGER IF EXISTS events_no_update").unwrap();
    assert_eq!(database.execute(statement, []).unwrap(), 1);
}

fn filters_agree_with_log(browser: &mut Browser, demo: &Scratch) {
    let cases: [(&[(&str, &str)], &str); 6] = [
        (&[("#agent", "reviewer")], "--actor reviewer"),
        (&[("#kind", "task"), ("#agent", "lead")], "--kind task --actor lead"),
        (&[("#subject", "T2")], "--task T2"),
        (&[("#subject", "cmd_001"), ("#kind", "verdict.given")], "--run cmd_001 --kind verdict.given"),
        (&[("#text", "GREET.SH")], "--grep greet.sh"),
        (&[("#text", "挨拶")], "--grep 挨拶"),
    ];
    for (controls, filters) in cases {
        let expected = seqs(demo, filters);
        assert!(!expected.is_empty(), "{filters}");
        controls.iter().for_each(|(control, value)| browser.set(control, value));
        browser.lists(".row", "dataset.seq", &expected);
        browser.click("#clear");
        browser.lists(".row", "dataset.seq", &seqs(demo, ""));
    }
}

fn events_and_stories_open(browser: &mut Browser, demo: &Scratch) {
    let lanes = ["operator", "lead", "reviewer", "worker1", "worker2", "daicho"];
    browser.lists(".lane", "textContent", &lanes);
    // From the lead's lane, two and three lanes to the right.
    let arrows = ".row[data-kind='task.assigned'] .arrow.right";
    browser.lists(arrows, "style.cssText", &["--start: 1; --length: 2;", "--start: 1; --length: 3;"]);

    let verdict = &demo.events("--kind verdict")[0];
    browser.click(&format!(".row[data-seq='{}']", verdict["seq"]));
    let hashes = ["hash", "prev", "content_hash"].map(|key| verdict[key].as_str().unwrap());
    browser.lists("#inspector .hash", "textContent", &hashes);
    browser.lists("#inspector .written", "textContent", &["Nothing checks that the script works.", "Add a test."]);

    browser.click(".card[data-id='cmd_001/T2']");
    browser.shows("#inspector h2", "cmd_001/T2 done");
    browser.shows("#inspector .waits", "worker2");
    assert_eq!(
        browser.all("#inspector .step", "tagName").len(),
        demo.json("why T2")["events"].as_array().unwrap().len()
    );
}

fn the_past_is_as_it_was(browser: &mut Browser, demo: &Scratch) {
    let cards = "dataset.id + ' ' + it.dataset.status";
    browser.set("#moment", &demo.events("--kind result.reported")[0]["end"]);
    browser.lists("#state .card", cards, &["cmd_001/T2 blocked", "cmd_001/T1 in_review"]);
    browser.wait_for(".row.future");
    browser.set("#clock", "2001-01-01T00:00");
    browser.shows("#moment-label", "As it was at event 1");
    browser.lists("#state .card", cards, NOTHING);

    browser.click("#now");
    browser.lists("#state .card", cards, &["cmd_001/T2 done", "cmd_001/T1 done"]);
    for persona in demo.json("replay").as_array().unwrap().iter().filter(|it| it["results"] != 0) {
        let line = format!("{}{:.4}", persona["persona"].as_str().unwrap(), persona["recorded"].as_f64().unwrap());
        browser.shows("#fitness .line", &line);
    }
}

#[test]
fn the_demo_can_be_filtered_inspected_and_rewound_live_and_in_a_report() {
    let demo = Scratch::empty();
    demo.run("demo --dir .").ok();
    demo.by("lead", "send worker1 '挨拶のスクリプトをありがとう'").ok();
    let (server, mut browser) = (Server::start(&demo), Browser::start());
    for url in [report(&demo, "audit.html", ""), server.url.clone()] {
        browser.open(&url);
        browser.shows("#proof", "Chain verified");
        browser.shows("#inspector", demo.json("verify")["head"].as_str().unwrap());
        filters_agree_with_log(&mut browser, &demo);
        events_and_stories_open(&mut browser, &demo);
        the_past_is_as_it_was(&mut browser, &demo);
    }

    demo.by("lead", "send worker2 'the key is hunter2-xyzzy'").ok();
    demo.by("reviewer", "warning raise --task T1 'it prints hunter2-xyzzy'").ok();
    browser.shows("#warnings .card", "it prints hunter2-xyzzy");
    browser.shows(".row", "the key is hunter2-xyzzy");
    browser.click("#warnings .card");
    browser.shows("#inspector", "hunter2-xyzzy");
    // It would exit 1 if the server kept it from clearing the write-ahead log.
    demo.run("redact --matching hunter2-xyzzy --yes").ok();
    browser.wait_for(".row[data-kind='content.redacted']");
    wait_until("the secret is off the page", || !browser.all("main", "textContent")[0].contains("hunter2"));
    browser.shows("#proof", "Chain verified");
}

#[test]
fn markup_stays_text_and_a_broken_chain_is_named() {
    let team = Scratch::approved();
    team.by("lead", &format!("task create '{HOSTILE}' --to worker1")).ok();
    team.by("lead", &format!("send worker1 '{HOSTILE}'")).ok();
    team.by("reviewer", &format!("warning raise --task T1 '{HOSTILE}'")).ok();
    team.by("lead", "send worker2 one").ok();
    team.by("lead", "send worker2 two").ok();
    team.by("lead", "send worker2 three").ok();
    let (server, mut browser) = (Server::start(&team), Browser::start());
    browser.open(&server.url);
    browser.shows("#proof", "Chain verified");

    // No command takes such a name, so it takes a forged event to get one in.
    let sent = seqs(&team, "--kind message.sent --actor lead");
    let [message, .., forged, garbled, _] = sent[..] else { panic!("{sent:?}") };
    let actor = format!(r#"replace(body, '"actor":"lead"', '"actor":"{HOSTILE}"')"#);
    tamper(&team, &format!("UPDATE events SET body = {actor} WHERE seq = {forged}"));
    tamper(&team, &format!("UPDATE events SET body = '<b>no envelope' WHERE seq = {garbled}"));
    browser.shows("#alarm", &format!("Chain broken at event {forged}"));

    for url in [report(&team, "audit.html", ""), server.url.clone()] {
        browser.open(&url);
        browser.shows("#alarm:not([hidden])", &format!("Chain broken at event {forged}"));
        browser.shows(&format!(".row.unproven[data-seq='{garbled}']"), "cannot be read");
        assert_eq!(browser.all(".row.unproven", "dataset.seq")[0], forged.to_string());
        for place in [".lane", ".row .who", ".row .quote", "#agent option", "#board .title", "#warnings .title"] {
            browser.shows(place, HOSTILE);
        }
        browser.click(&format!(".row[data-seq='{message}']"));
        browser.lists("#inspector .written", "textContent", &[HOSTILE]);
        browser.click(&format!(".row[data-seq='{forged}']"));
        browser.shows("#inspector .who", HOSTILE);
        let harm = "[window.pwned, document.images.length, document.scripts.length]";
        assert_eq!(browser.evaluate(harm), json!([null, 0, 2]));
    }
}

#[test]
fn a_long_journal_is_paged_and_a_report_says_what_it_leaves_out() {
    let team = Scratch::empty();
    let message = |n| format!("  - {{id: m{n}, from: karo, type: note, content: note {n}., read: false}}\n");
    team.write("queue/inbox/ashigaru1.yaml", format!("messages:\n{}", (1..=700).map(message).collect::<String>()));
    team.run("init --preset shogun").ok();
    let (head, server, mut browser) = (seqs(&team, "").len(), Server::start(&team), Browser::start());
    let stretch = |last: usize, length: usize| Vec::from_iter(last + 1 - length..=last);
    browser.open(&server.url);
    for (last, length) in [(head, 150), (head, 300), (head, 450), (head, 600)] {
        browser.lists(".row", "dataset.seq", &stretch(last, length));
        browser.click("[aria-busy=false] #earlier button");
    }
    browser.lists(".row", "dataset.seq", &stretch(600, 600));
    browser.click("[aria-busy=false] #later button");
    browser.lists(".row", "dataset.seq", &stretch(head, 600));
    browser.set("#text", "note 7.");
    browser.lists(".row", "dataset.seq", &seqs(&team, "--grep 'note 7.'"));
    browser.set("#subject", "T9");
    browser.shows("#earlier", "T9");

    browser.open(&report(&team, "short.html", "--last 40"));
    browser.lists(".row", "dataset.seq", &stretch(head, 40));
    browser.shows("#mode", &format!("the latest 40 of {head} events"));
    browser.shows("#earlier", &format!("This report starts at event {}", head - 39));
}

#[test]
fn the_board_is_what_a_whole_replay_gives_at_every_event() {
    let team = Scratch::approved();
    let server = Server::start(&team);
    let cards = |lists: &[&Value], agent: &str| {
        let open = lists.iter().flat_map(|list| list.as_array().unwrap()).filter(|it| it["open"] != false);
        let line = |it: &Value| json!([it["id"], it["status"], it["level"].as_str().or(it[agent].as_str())]);
        open.map(|it| line(it).to_string()).collect::<std::collections::BTreeSet<_>>()
    };
    for (agent, line) in [
        ("lead", "task create first --to worker1"),
        ("lead", "task create second --to worker2 --depends-on T1"),
        ("lead", "task create third"),
        ("worker1", "task report T1 done"),
        ("reviewer", "verdict T1 revise --comment again"),
        ("reviewer", "warning raise --task T1 odd"),
        ("worker3", "task claim T3"),
        ("lead", "task redo T3 anew"),
        ("worker1", "task report T1 better"),
        ("reviewer", "verdict T1 ok"),
        ("operator", "run close cmd_001 --cancel"),
    ] {
        team.by(agent, line).ok();
        let (status, present) = (team.json("status"), server.json("/present?at=1"));
        assert_eq!(cards(&[&present["spans"]], "agent"), cards(&[&status["tasks"], &status["warnings"]], "assignee"));
    }
    let head = seqs(&team, "").len();
    wait_until("the replay is done", || server.json("/overview?at=0")["replayed"] == head);
    for seq in seqs(&team, "--kind task.created")[0]..=head as u64 {
        let (status, board) = (team.json(&format!("status --at {seq}")), server.json(&format!("/board?at={seq}")));
        let replayed = cards(&[&status["tasks"], &status["warnings"]], "assignee");
        assert_eq!(cards(&[&board["spans"]], "agent"), replayed, "at event {seq}");
    }
}

#[test]
fn the_server_answers_only_a_get_from_loopback_with_its_token() {
    let team = Scratch::approved();
    let (before, server) = (team.events(""), Server::start(&team));
    let (own, token) = (server.address.as_str(), &server.token);
    assert!(own.starts_with("127.0.0.1:") && token.len() == 32 && *token != Server::start(&team).token);
    let status = |method, target: &str, host| server.request(method, target, host)[9..12].to_owned();
    for path in ["/?", "/overview?at=0&", "/events?", "/board?at=1&", "/present?at=1&", "/story?id=cmd_001&"] {
        let right = format!("{path}token={token}");
        // A port that ssh forwards need not have the same number.
        for host in [own, "localhost:9000", "[::1]:9000", "localhost"] {
            assert_eq!(status("GET", &right, host), "200", "{path} {host}");
        }
        for host in ["example.test", "localhost.example.test:80", "127.0.0.1.example.test", "localhost:80.test", ""] {
            assert_eq!(status("GET", &right, host), "403", "{path} {host}");
        }
        for wrong in [path.into(), format!("{path}token="), format!("{path}token={}", &token[1..])] {
            assert_eq!(status("GET", &wrong, own), "403", "{wrong}");
        }
        for method in ["POST", "PUT", "DELETE", "OPTIONS", "HEAD"] {
            assert_eq!(status(method, &right, own), "405", "{method} {path}");
        }
    }
    let page = server.request("GET", &format!("/?token={token}"), own);
    for header in ["content-security-policy: default-src 'none'; script-src 'nonce-", "no-store", "no-referrer"] {
        assert!(page.split_once("\r\n\r\n").unwrap().0.contains(header), "{header}");
    }
    assert_eq!(status("GET", &format!("/events?from=-1&token={token}"), own), "400");
    assert_eq!(server.json(&format!("/events?from={}&limit=0", u64::MAX))["events"], json!([]));
    assert_eq!(server.json("/story?id=nothing")["error"]["code"], "unknown_id");
    team.run(&format!("serve --port {}", own.split_once(':').unwrap().1)).exits(1).says("cannot be used");
    assert_eq!(team.events(""), before);
}

#[test]
fn a_report_is_private_even_where_it_replaces_a_file() {
    let team = Scratch::approved();
    team.write("audit.html", "old");
    assert_eq!(team.json("report --html audit.html")["events"], seqs(&team, "").len());
    assert_eq!(team.path("audit.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let printed = team.run("report --html -").ok().out;
    for html in [printed, team.read("audit.html")] {
        assert!(html.starts_with("<!doctype html>") && html.contains("Build it") && html.ends_with("</html>\n"));
    }
    team.run("report --html missing/audit.html").exits(1).says("missing/audit.html cannot be written");
    team.run("report --html queue").exits(1).says("not a regular file");
    team.run("report --html audit.html --last 0").exits(2);
}
