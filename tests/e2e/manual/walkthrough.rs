//! The manual's commands, run as a reader would: each page's `sh` blocks in order, in a project of its own.

use super::docs::pages;
use super::reference::{assert_known, spans};
use crate::journal::postgres::{PASSWORD, add_agent_role};
use crate::rules::playbooks::PLAYBOOK;
use crate::support::cluster::Cluster;
use crate::support::harness::{Ran, Scratch, wait_until};
use crate::support::tmux::{Notifier, PYTHON, STAND_IN, TmuxFixture};
use std::collections::VecDeque;
use std::fs::{self, File};
use std::process::Command;

/// The starts of the lines that are only parsed, and why.
const NOT_RUN: [(&str, &str); 3] = [
    ("make ", "it builds the project and may run these tests; the target must exist"),
    ("cargo ", "it builds the project; `make test-install` covers installing"),
    ("ssh ", "it needs a second machine"),
];
/// These go on until they are stopped, and must first print this.
const ENDLESS: [(&str, &str); 3] =
    [("daicho log --follow", "cmd_001"), ("daicho serve", "token="), ("daicho notify", "")];
const TEAM: &str = "daicho init --agents lead:claude,reviewer:codex,worker1:claude";

fn page(name: &str) -> String {
    pages().into_iter().find(|(path, _)| path.ends_with(name)).unwrap().1
}

fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

struct Reader {
    stage: TmuxFixture,
    lines: VecDeque<String>,
    /// The earlier lines that changed the shell's folder or variables.
    shell: String,
}

impl Reader {
    /// In `~/your-project`, where every agent CLI is a stand-in.
    fn of(name: &str) -> Reader {
        let (stage, text) = (TmuxFixture::empty(), page(name));
        let lines = blocks(&text, "sh").concat().lines().filter(|line| !line.is_empty()).map(String::from).collect();
        let start = format!("STAND_IN_CLI=${{0##*/}} exec '{}' '{STAND_IN}' \"$HOME\" \"$@\"", *PYTHON);
        stage.write("stand-in", format!("#!/bin/sh\n[ \"$1\" = --version ] && echo 1.0.0 && exit\n{start}\n"));
        let mut reader = Reader { stage, lines, shell: "set -e -o pipefail\nPATH=~/bin:$PATH\n".into() };
        reader.run("mkdir bin your-project; for cli in claude codex copilot kimi; do cp stand-in bin/$cli; done");
        reader.run("chmod +x bin/*");
        reader.run("cd your-project");
        reader
    }

    fn bash(&self, line: &str) -> Command {
        let mut command = self.stage.program("bash");
        command.args(["-c", &format!("{}{line}", self.shell)]);
        command
    }

    /// Returns what it printed.
    fn run(&mut self, line: &str) -> String {
        println!("$ {line}");
        let command = line.split(" #").next().unwrap().trim();
        if let Some((_, reason)) = NOT_RUN.iter().find(|(start, _)| line.starts_with(start)) {
            println!("not run, as {reason}");
            self.parse(command);
            return String::new();
        }
        if let Some((_, sign)) = ENDLESS.iter().find(|(endless, _)| command == *endless) {
            return self.run_for_a_while(command, sign);
        }
        let ran = Ran::from(self.bash(line).output().unwrap()).ok();
        let first = line.split(' ').next().unwrap();
        if ["cd", "export", "unset"].contains(&first) || first.contains('=') {
            self.shell += &format!("{line}\n");
        }
        ran.out
    }

    fn parse(&self, command: &str) {
        Ran::from(self.stage.program("bash").args(["-n", "-c", command]).output().unwrap()).ok();
        if let Some(arguments) = command.strip_prefix("make ") {
            let target = arguments.split(' ').next().unwrap();
            assert!(include_str!("../../../Makefile").contains(&format!("\n{target}:")), "{command}");
        }
        command.match_indices("daicho ").for_each(|(at, _)| assert_known(&command[at..]));
    }

    fn run_for_a_while(&self, command: &str, sign: &str) -> String {
        let (mut bash, log) = (self.bash(&format!("exec {command}")), File::create(self.stage.path("said")).unwrap());
        let mut running = Notifier(bash.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        wait_until(command, || {
            let said = self.stage.read("said");
            assert!(running.0.try_wait().unwrap().is_none(), "{command} has ended: {said}");
            said.contains(sign) && said.contains('\n')
        });
        self.stage.read("said")
    }

    /// Puts the reader's own value in place of the page's.
    fn fill_in(&mut self, placeholder: &str, value: &str) {
        assert!(self.lines.iter().any(|line| line.contains(placeholder)), "{placeholder}");
        self.lines.iter_mut().for_each(|line| *line = line.replace(placeholder, value));
    }

    /// Runs the lines up to the first that starts so, and that one.
    fn follow_to(&mut self, start: &str) -> String {
        loop {
            let line = self.lines.pop_front().unwrap_or_else(|| panic!("no line starts with {start:?}"));
            let said = self.run(&line);
            if line.starts_with(start) {
                return said;
            }
        }
    }

    fn finish(&mut self) {
        while let Some(line) = self.lines.pop_front() {
            self.run(&line);
        }
    }

    #[track_caller]
    fn sees(&mut self, line: &str, text: &str) {
        let said = self.run(line);
        assert!(said.contains(text), "{text:?} is not in what `{line}` printed:\n{said}");
    }

    /// Makes the project a repository with one commit, whose `make test` passes.
    fn commit_project(&mut self) {
        self.write("Makefile", "test:\n\ttrue\n");
        self.run("git init -q; git config user.name t; git config user.email t@example.invalid; git add -A; git commit -qm first");
    }

    /// Waits until the notifier has brought the first task so far that `task show` has a value at `pointer`.
    fn await_task(&mut self, pointer: &str) -> String {
        let mut found = None;
        wait_until(pointer, || {
            let task = self.stage.json("-C your-project task show T1");
            found = task.pointer(pointer).and_then(|value| value.as_str()).map(String::from);
            found.is_some()
        });
        found.unwrap()
    }

    fn write(&self, path: &str, text: &str) {
        self.stage.write(&format!("your-project/{path}"), text);
    }
}

/// Makes a test of each page that needs more than a team with one run, and one test of all the others.
macro_rules! walks {
    ($($name:literal => $walk:ident),* $(,)?) => {
        mod through {$(
            #[test]
            fn $walk() {
                super::$walk(&mut super::Reader::of($name));
            }
        )*}

        #[test]
        fn through_every_other_page() {
            let others = pages().into_iter().filter(|(path, _)| ![$($name),*].iter().any(|name| path.ends_with(name)));
            for (path, _) in others.filter(|(_, text)| !blocks(text, "sh").is_empty()) {
                any_page(&mut Reader::of(path.to_str().unwrap()));
            }
        }
    };
}

walks! {
    "README.md" => readme,
    "README.ja.md" => japanese_readme,
    "agents.md" => agents,
    "audit.md" => audit,
    "migrating.md" => migrating,
    "notifier.md" => notifier,
    "personas.md" => personas,
    "playbooks.md" => playbooks,
    "protocol.md" => protocol,
    "scaling.md" => scaling,
}

fn any_page(reader: &mut Reader) {
    reader.run(&format!("{TEAM}; daicho run new 'Build it'"));
    reader.finish();
    reader.sees("daicho log", "Build it");
}

fn readme(reader: &mut Reader) {
    reader.write("plan.md", "Parse it, and test it.\n");
    reader.commit_project();
    reader.run("cd ~");
    reader.follow_to("daicho run new");
    wait_until("the lead is woken", || reader.stage.submitted("lead").concat().contains("cmd_001"));
    reader.follow_to("daicho task create");
    let worktree = reader.await_task("/worktree");
    reader.run(&format!("mkdir '{worktree}/src'; echo 'verbose = True' > '{worktree}/src/cli.py'"));
    reader.follow_to("daicho task report");
    reader.await_task("/reviews/0/id");
    reader.follow_to("daicho verdict");
    reader.await_task("/landed");
    assert!(reader.follow_to("daicho why src").contains("test passed"));
    reader.finish();
    reader.sees("daicho log --kind run.closed", "Shipped");
}

fn japanese_readme(reader: &mut Reader) {
    reader.commit_project();
    reader.run("cd ~");
    reader.follow_to("daicho down");
    assert!(reader.stage.submitted("lead")[0].contains("あなた"));
    reader.stage.write("bank/templates/senior_submit_plan.sh", "echo ours\n");
    reader.run("cd ~/bank");
    reader.finish();
    reader.sees("cat templates/senior_submit_plan.sh", "daicho");
}

fn agents(reader: &mut Reader) {
    reader.run(TEAM);
    reader.follow_to("daicho install mcp");
    reader.sees("cat .claude/settings.json", "hook");
    reader.sees("cat .mcp.json", "daicho");
    let pane = reader.stage.open("spare");
    reader.fill_in("PANE", &pane);
    reader.fill_in("2,37", "2,5");
    assert_eq!(reader.follow_to("daicho pane classify"), "idle\n");
    reader.finish();
}

fn audit(reader: &mut Reader) {
    reader.run(&format!("{TEAM}; echo hunter2 > secret.txt; daicho run new 'Log in with hunter2'"));
    reader.finish();
    reader.sees("daicho log", "Log in with REDACTED");
}

fn migrating(reader: &mut Reader) {
    reader.write("templates/senior_submit_plan.sh", "echo ours\n");
    reader.follow_to("daicho install shims");
    reader.sees("cat templates/senior_submit_plan.sh", "daicho");
    reader.finish();
    reader.sees("sh templates/senior_submit_plan.sh", "ours");
}

fn notifier(reader: &mut Reader) {
    reader.run(TEAM);
    let pane = reader.run("tmux new-session -d -P -F '#{pane_id}' env DAICHO_AGENT=worker1 claude");
    reader.fill_in("PANE", pane.trim());
    reader.follow_to("daicho agent reset");
    wait_until("it is reset", || reader.stage.submitted("worker1").concat().contains("Read notes.md first"));
    reader.finish();
}

fn personas(reader: &mut Reader) {
    // This page gives its steps in a table.
    let text = page("personas.md");
    let cells = text.lines().skip_while(|line| !line.starts_with("| Step")).take_while(|line| !line.is_empty());
    let steps = cells.flat_map(spans).filter(|span| span.starts_with("daicho ") && *span != "daicho task report");
    reader.lines = steps.map(String::from).chain(reader.lines.drain(..)).collect();
    reader.fill_in("RUN", "cmd_001");
    reader.fill_in("TASK", "s1");
    // So that `yesterday` is a time that the journal has seen.
    reader.fill_in("yesterday", "0s");
    reader.run("daicho init --preset tanebi");
    reader.follow_to("daicho prompt decomposer");
    let plan =
        "```yaml\nplan:\n  subtasks:\n    - {id: s1, description: Build it, persona: builder_v1, wave: 1}\n```\n";
    reader.write("work/cmd_001/plan.md", plan);
    reader.follow_to("daicho prompt worker");
    reader.write("work/cmd_001/results/s1.md", "---\npersona: builder_v1\nstatus: success\nquality: GREEN\n---\n");
    reader.finish();
    reader.sees("daicho log --kind persona.evolved", "builder_v1");
}

fn playbooks(reader: &mut Reader) {
    reader.write("plan/playbook-x.md", PLAYBOOK);
    reader.write("double.sh", "case $1 in *[!0-9]*) exit 2 ;; esac\necho $(($1 * 2))\n");
    reader.run("daicho init");
    let brief = reader.follow_to("daicho playbook review");
    reader.fill_in("TOKEN", brief.lines().find_map(|line| line.strip_prefix("token: ")).unwrap());
    reader.finish();
    reader.sees("cat plan/archive/playbook-x.md", "reviewed: true");
}

fn protocol(reader: &mut Reader) {
    reader.run("daicho init --preset agentteams");
    reader.finish();
    reader.sees("daicho task list --status done", "Page the orders");
}

fn scaling(reader: &mut Reader) {
    let cluster = Cluster::new("fsync = off");
    let server = format!("127.0.0.1:{}/postgres", cluster.port);
    reader.fill_in("daicho_owner@db.example.org/teams", &format!("owner@{server}"));
    reader.follow_to("daicho init");
    add_agent_role(&cluster);
    reader.run(&format!("echo '*:*:*:daicho_agent:{PASSWORD}' > ~/.pgpass; chmod 600 ~/.pgpass; mkdir ~/second"));
    reader.run("cd ~/second");
    fs::write(reader.stage.path("second/daicho.yaml"), format!("store: postgres://daicho_agent@{server}\n")).unwrap();
    reader.finish();
    reader.sees("daicho down", "closed 2 panes");
}

#[test]
fn the_examples_of_daicho_yaml_are_accepted() {
    for text in ["configuration.md", "agents.md", "protocol.md"].map(page) {
        for example in blocks(&text, "yaml") {
            let scratch = Scratch::empty();
            scratch.write("daicho.yaml", example);
            scratch.run("init").ok();
        }
    }
}
