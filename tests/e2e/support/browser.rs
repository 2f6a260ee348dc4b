//! Headless Chromium, driven over its debugging pipe.

use super::harness::wait_until;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);
/// With the last of them no name resolves, so the browser reaches nothing but the test's own server.
const FLAGS: [&str; 11] = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1400,900",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--use-mock-keychain",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Option<String>,
    calls: u64,
    _profile: tempfile::TempDir,
}

fn program() -> String {
    let setup = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/setup.sh");
    let found = Command::new(setup).arg("browser").output().unwrap();
    assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
    String::from_utf8(found.stdout).unwrap().trim().into()
}

impl Browser {
    pub fn start() -> Browser {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        // Chromium reads from descriptor 3 and writes to 4. It ends when they are closed, even if the test is killed.
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, &program()]).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
            command.arg("--no-sandbox");
        }
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, messages)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut parsed = output.split(0).map_while(|message| serde_json::from_slice(&message.ok()?).ok());
            parsed.try_for_each(|message: Value| sender.send(message).ok())
        });
        let mut browser = Browser { process, messages, session: None, calls: 0, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = attached["sessionId"].as_str().map(String::from);
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        browser
    }

    /// Fails the test if the page has thrown, or has tried something that its content security policy forbids.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        self.session.iter().for_each(|session| call["sessionId"] = json!(session));
        self.process.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.messages.recv_timeout(PATIENCE).expect("the browser does not answer");
            let is_violation = message["params"]["entry"]["source"] == "security";
            assert!(message["method"] != "Runtime.exceptionThrown" && !is_violation, "{message:#}");
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message:#}");
                return message["result"].take();
            }
        }
    }

    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let mut outcome = self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(outcome["exceptionDetails"].is_null(), "{expression}: {outcome:#}");
        outcome["result"]["value"].take()
    }

    /// Returns once the timeline and the board are drawn.
    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({"url": url}));
        let is_there = format!("location.href === {}", json!(url));
        wait_until("the page has loaded", || self.evaluate(&is_there) == true);
        self.wait_for("#scroller[aria-busy=false] .row");
        self.wait_for("#state[data-at]");
    }

    /// A property, such as `textContent` or `dataset.seq`, of each element that matches.
    pub fn all(&mut self, selector: &str, property: &str) -> Vec<String> {
        let script = format!("[...document.querySelectorAll({})].map(it => String(it.{property}))", json!(selector));
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    #[track_caller]
    fn wait(&mut self, selector: &str, property: &str, wish: &str, holds: impl Fn(&[String]) -> bool) {
        let (began, mut found) = (Instant::now(), Vec::new());
        wait_until(wish, || {
            assert!(began.elapsed() < PATIENCE / 2, "{selector} should have {wish}, but has {found:#?}");
            found = self.all(selector, property);
            holds(&found)
        });
    }

    #[track_caller]
    pub fn wait_for(&mut self, selector: &str) {
        self.wait(selector, "tagName", "a match", |found| !found.is_empty());
    }

    #[track_caller]
    pub fn shows(&mut self, selector: &str, text: &str) {
        self.wait(selector, "textContent", text, |found| found.iter().any(|it| it.contains(text)));
    }

    /// Waits until the matching elements have exactly these values.
    #[track_caller]
    pub fn lists(&mut self, selector: &str, property: &str, expected: &[impl ToString]) {
        let expected: Vec<String> = expected.iter().map(ToString::to_string).collect();
        self.wait(selector, property, &format!("{expected:?}"), |found| found == expected);
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.wait_for(selector);
        self.evaluate(&format!("document.querySelector({}).click()", json!(selector)));
    }

    /// Sets a control, as typing, choosing or dragging does.
    pub fn set(&mut self, selector: &str, value: impl ToString) {
        let (selector, value) = (json!(selector), json!(value.to_string()));
        self.evaluate(&format!(
            "for (const type of ['input', 'change'])
                Object.assign(document.querySelector({selector}), {{value: {value}}}).dispatchEvent(new Event(type))"
        ));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let began = Instant::now();
        // Its end of the pipe closes when it exits.
        while self.messages.recv_timeout(Duration::from_secs(10).saturating_sub(began.elapsed())).is_ok() {}
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
