//! A scratch workspace, and the binary run in it with a clean environment.

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const BINARY: &str = env!("CARGO_BIN_EXE_daicho");

pub struct Scratch {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    /// The user's state folder, which is outside the workspace.
    pub state: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub exit: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { exit: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Ran {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, exit: i32) -> Ran {
        assert_eq!(self.exit, exit, "{self:#?}");
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.out.contains(text) || self.err.contains(text), "{text:?} is not in {self:#?}");
        self
    }

    #[track_caller]
    pub fn refused(self, rule: &str) -> Ran {
        self.exits(3).says(rule)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// Words, where 'single quotes' keep spaces.
pub fn words(line: &str) -> Vec<&str> {
    let pieces = line.split('\'').enumerate();
    pieces
        .flat_map(|(index, piece)| if index % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() })
        .collect()
}

pub fn feed(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that fails early need not read it all.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap().into()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The Python that has the packages which the tests need.
pub fn python() -> Command {
    Command::new(std::env::var("PYTHON").unwrap_or("python3".into()))
}

/// The folder of real queue files and screens, if this run has one.
pub fn corpus(part: &str) -> Option<PathBuf> {
    let folder =
        std::env::var_os("DAICHO_CORPUS").map(|folder| Path::new(&folder).join(part)).filter(|folder| folder.is_dir());
    if folder.is_none() {
        // Straight to the stream, as the test runner hides what a passing test prints.
        std::io::stderr()
            .write_all(format!("skipped: DAICHO_CORPUS names no folder that holds {part}\n").as_bytes())
            .unwrap();
    }
    folder
}

/// The files below a folder, by relative path, without hidden ones.
pub fn tree(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.path() {
            _ if name.starts_with('.') => {}
            path if path.is_dir() => {
                files.extend(tree(&path).into_iter().map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)))
            }
            path => drop(files.insert(name, fs::read(path).unwrap())),
        }
    }
    files
}

/// The files below a folder, hidden ones too, that hold `bytes`.
pub fn holders(folder: &Path, bytes: &[u8]) -> Vec<String> {
    let holding = |path: PathBuf| match fs::read(&path) {
        Ok(found) if found.windows(bytes.len()).any(|window| window == bytes) => vec![path.display().to_string()],
        Ok(_) => Vec::new(),
        Err(_) => holders(&path, bytes),
    };
    fs::read_dir(folder).into_iter().flatten().flat_map(|entry| holding(entry.unwrap().path())).collect()
}

impl Scratch {
    pub fn empty() -> Scratch {
        let folder = tempfile::tempdir().unwrap();
        Scratch { root: folder.path().canonicalize().unwrap(), _folder: folder, state: tempfile::tempdir().unwrap() }
    }

    /// A folder whose journal is to be in PostgreSQL.
    pub fn on(url: &str) -> Scratch {
        let scratch = Scratch::empty();
        scratch.write("daicho.yaml", format!("store: {url}\n"));
        scratch
    }

    pub fn with_preset(preset: &str) -> Scratch {
        let scratch = Scratch::empty();
        scratch.run(&format!("init --preset {preset}")).ok();
        scratch
    }

    pub fn team() -> Scratch {
        Scratch::with_preset("team")
    }

    /// A `team` workspace whose run `cmd_001` has an approved plan.
    pub fn approved() -> Scratch {
        let team = Scratch::team();
        team.run("run new 'Build it'").ok();
        team.pipe("plan submit --as lead", b"Do it in two steps").ok();
        team.by("reviewer", "verdict cmd_001 ok").ok();
        team
    }

    /// Any program, with the binary on its PATH and no tmux server within reach.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.current_dir(&self.root).env_clear().stdin(Stdio::null());
        command.env("PATH", path).env("TZ", "Asia/Tokyo").env("LANG", "C.UTF-8");
        command.env("HOME", &self.root).env("TMUX_TMPDIR", &self.root).env("XDG_STATE_HOME", self.state.path());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(words(line));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    pub fn by(&self, agent: &str, line: &str) -> Ran {
        self.command(line).env("DAICHO_AGENT", agent).output().unwrap().into()
    }

    /// The real git, with no settings of the machine's.
    pub fn git(&self, line: &str) -> Ran {
        let mut git = self.program("git");
        git.env("GIT_CONFIG_NOSYSTEM", "1").args(["-c", "user.name=t", "-c", "user.email=t@example.invalid"]);
        git.args(words(line)).output().unwrap().into()
    }

    /// Saves a file by hand, and has it imported. A second look must find nothing more.
    #[track_caller]
    pub fn save(&self, path: &str, text: impl AsRef<[u8]>) {
        self.write(path, text);
        self.run("sync").ok();
        assert_eq!(self.json("sync"), serde_json::json!({"captured": [], "events": 0, "written": []}));
    }

    /// One of the team's scripts, run as its agents run it.
    pub fn script(&self, line: &str) -> Ran {
        self.program("bash").args(words(line)).output().unwrap().into()
    }

    pub fn pipe(&self, line: &str, input: &[u8]) -> Ran {
        feed(&mut self.command(line), input)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).ok().json()
    }

    /// The envelopes that `log` gives with these filters.
    #[track_caller]
    pub fn events(&self, filters: &str) -> Vec<Value> {
        self.run(&format!("log --json {filters}"))
            .ok()
            .out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// What an agent owes, as `duty subject`.
    pub fn owed(&self, agent: &str) -> Vec<String> {
        let owed = self.json(&format!("next --as {agent}"));
        owed.as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", it["duty"].as_str().unwrap(), it["subject"].as_str().unwrap()))
            .collect()
    }

    #[track_caller]
    pub fn status(&self, task: &str) -> String {
        self.json(&format!("task show {task}"))["status"].as_str().unwrap().into()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    /// Replaces a text in a file, as an agent's editor would.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{from:?} is not in {path}:\n{text}");
        self.write(path, text.replace(from, to));
    }

    /// A file as PyYAML reads it, which is how the teams' own scripts do.
    #[track_caller]
    pub fn yaml(&self, path: &str) -> Value {
        let script =
            "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1], 'rb')), sys.stdout, default=repr)";
        Ran::from(python().args(["-c", script]).arg(self.path(path)).output().unwrap()).ok().json()
    }

    /// A top-level value, read as a script would: by its line.
    pub fn yaml_field(&self, path: &str, key: &str) -> String {
        self.read(path).lines().find_map(|line| line.strip_prefix(&format!("{key}: "))).unwrap().into()
    }

    /// Adds lines to `daicho.yaml` and applies it.
    pub fn configure(&self, lines: &str) {
        self.write("daicho.yaml", format!("{}{lines}\n", self.read("daicho.yaml")));
        self.run("config apply").ok();
    }

    /// The chain holds, and state and files are what a replay gives.
    #[track_caller]
    pub fn assert_sound(&self) {
        self.run("verify").ok();
        self.run("rebuild --check").ok();
    }
}
