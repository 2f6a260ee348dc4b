//! Headless Chromium, driven over its debugging pipe. All tests share one, and take turns.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);
/// With the last of them no name resolves, so the browser reaches nothing but the test's own server.
const FLAGS: [&str; 13] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--use-mock-keychain",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // These spare a new process for each page.
    "--disable-site-isolation-trials",
    "--process-per-site",
    "--disable-features=SpareRendererForSitePerProcess,BackForwardCache,ProactivelySwapBrowsingInstance,RenderDocument",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub const LAPTOP: (u32, u32) = (1280, 800);
pub const PHONE: (u32, u32) = (390, 844);
/// Chromium reads from descriptor 3 and writes to 4. It ends when they are closed, even if the tests are killed.
const LAUNCH: &str = r#"profile=$(mktemp -d) || exit
"$0" "$@" --user-data-dir="$profile" 3<&0 4>&1 </dev/null >/dev/null 2>&1
rm -rf "$profile""#;

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Option<String>,
    calls: u64,
}

fn program() -> String {
    let setup = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/setup.sh");
    let found = Command::new(setup).arg("browser").output().unwrap();
    assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
    String::from_utf8(found.stdout).unwrap().trim().into()
}

impl Browser {
    /// The browser, with a blank page in a laptop's window and the light theme.
    pub fn take() -> MutexGuard<'static, Browser> {
        static SHARED: LazyLock<Mutex<Browser>> = LazyLock::new(|| Mutex::new(Browser::start()));
        let mut browser = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        // What the last test's page still had to say is not this one's concern.
        let blank = browser.send("Page.navigate", json!({"url": "about:blank"}));
        while browser.messages.recv_timeout(PATIENCE).expect("the browser does not answer")["id"] != blank {}
        browser.resize(LAPTOP);
        browser.prefer("light");
        browser
    }

    fn start() -> Browser {
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, &program()]).args(FLAGS).stderr(Stdio::null());
        if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
            command.arg("--no-sandbox");
        }
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, messages)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut parsed = output.split(0).map_while(|message| serde_json::from_slice(&message.ok()?).ok());
            parsed.try_for_each(|message: Value| sender.send(message).ok())
        });
        let mut browser = Browser { process, messages, session: None, calls: 0 };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = attached["sessionId"].as_str().map(String::from);
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        self.session.iter().for_each(|session| call["sessionId"] = json!(session));
        self.process.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        self.calls
    }

    /// Fails the test if the page has thrown, or has tried something that its content security policy forbids.
    fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        loop {
            let mut message = self.messages.recv_timeout(PATIENCE).expect("the browser does not answer");
            let is_violation = message["params"]["entry"]["source"] == "security";
            assert!(message["method"] != "Runtime.exceptionThrown" && !is_violation, "{message:#}");
            if message["id"] == id {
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

    pub fn resize(&mut self, (width, height): (u32, u32)) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// `scheme` is light or dark.
    pub fn prefer(&mut self, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// Returns once the view that the address names is drawn.
    #[track_caller]
    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({"url": url}));
        let start = url.split('#').next().unwrap_or_default();
        self.wait("html", "baseURI", start, |found| found.iter().any(|it| it.starts_with(start)));
        self.settle();
    }

    #[track_caller]
    pub fn go(&mut self, fragment: &str) {
        self.evaluate(&format!("location.hash = {}", json!(fragment)));
        self.settle();
    }

    #[track_caller]
    pub fn reload(&mut self) {
        self.evaluate("delete document.getElementById('view').dataset.shows");
        self.evaluate("document.getElementById('view').id = ''; location.reload()");
        self.settle();
    }

    #[track_caller]
    pub fn settle(&mut self) {
        self.wait("#view[aria-busy=false]", "dataset.shows === location.hash", "its view", |found| found == ["true"]);
    }

    /// Presses a key, such as `Tab`, `Enter` or `/`.
    pub fn press(&mut self, key: &str) {
        let codes = [("Tab", 9), ("Enter", 13), ("Escape", 27), ("ArrowLeft", 37), ("ArrowDown", 40)];
        let code = codes.iter().find(|(name, _)| *name == key).map_or(0, |(_, code)| *code);
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
            );
        }
    }

    /// Types into whatever has the focus.
    pub fn type_in(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// A property, such as `textContent` or `dataset.seq`, of each element that matches.
    pub fn all(&mut self, selector: &str, property: &str) -> Vec<String> {
        let script = format!("[...document.querySelectorAll({})].map(it => String(it.{property}))", json!(selector));
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    #[track_caller]
    fn wait(&mut self, selector: &str, property: &str, wish: &str, holds: impl Fn(&[String]) -> bool) {
        let began = Instant::now();
        loop {
            let found = self.all(selector, property);
            if holds(&found) {
                return;
            }
            let is_late = began.elapsed() > PATIENCE / 2;
            assert!(
                !is_late,
                "{selector} should have {wish}, but has {found:?} in {:?}",
                self.all("body", "innerText")
            );
            std::thread::sleep(Duration::from_millis(40));
        }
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
                Object.assign(document.querySelector({selector}), {{value: {value}}}).dispatchEvent(new Event(type, {{bubbles: true}}))"
        ));
    }
}
