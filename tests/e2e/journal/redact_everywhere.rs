//! Whichever way a secret came in, and whatever was made of it since, `redact` leaves no part of it.

use crate::rules::playbooks::PLAYBOOK;
use crate::support::harness::{Ran, Scratch, words};
use fastrand::Rng;
use serde_json::json;
use std::fs;
use std::path::Path;

/// A secret, and the random parts of which none may be left.
struct Leak {
    secret: String,
    parts: Vec<String>,
    random: Rng,
    team: Scratch,
}

impl Leak {
    fn new(seed: u64, preset: &str) -> Leak {
        let mut random = Rng::with_seed(seed);
        let parts: Vec<String> = (0..3).map(|_| (0..10).map(|_| random.alphanumeric()).collect()).collect();
        let secret = parts.join(["_", " ", "\n", "鍵", "'\"\\"][seed as usize % 5]);
        Leak { secret, parts, random, team: Scratch::with_preset(preset) }
    }

    /// The secret in a text, often across a place at which texts are shortened.
    fn text(&mut self) -> String {
        let before = [0, 0, 20, 30, 50, 110][self.random.usize(..6)];
        format!("see {}{}{}", "a ".repeat(before), self.secret, [" now", "", "\nmore"][self.random.usize(..3)])
    }

    /// Each `@` in the line is such a text, and so is standard input.
    fn run(&mut self, line: &str) -> Ran {
        let mut command = self.team.command(&format!("--key k{}", self.random.u32(..)));
        command.args(words(line).iter().map(|word| if *word == "@" { self.text() } else { (*word).into() }));
        crate::support::harness::feed(&mut command, self.text().as_bytes())
    }

    #[track_caller]
    fn plant(&mut self, lines: &[&str]) {
        for line in lines {
            let ran = self.run(line);
            assert_eq!(ran.exit, 0, "{line}: {ran:#?}");
        }
    }

    /// Each `@` in the template is such a text, as a JSON string.
    fn write(&mut self, path: &str, template: &str) {
        let mut pieces = template.split('@');
        let start = pieces.next().unwrap().to_owned();
        let text = pieces.fold(start, |text, piece| format!("{text}{}{piece}", json!(self.text())));
        self.team.write(path, text);
    }

    fn save(&mut self, path: &str, template: &str) {
        self.write(path, template);
        self.team.run("sync").ok();
    }

    fn left_in(&self, name: &str, bytes: &[u8]) -> Option<String> {
        let text = format!("{name}\n{}", String::from_utf8_lossy(bytes)).to_lowercase();
        let at = self.parts.iter().find_map(|part| text.find(&part[..6].to_lowercase()))?;
        Some(format!(
            "{name}: {:?}",
            &text[text.floor_char_boundary(at.saturating_sub(200))..text.ceil_char_boundary(at + 60)]
        ))
    }

    fn left_below(&self, folder: &Path) -> Vec<String> {
        let look = |place: &Path| match fs::read(place) {
            Ok(bytes) => Vec::from_iter(self.left_in(&place.display().to_string(), &bytes)),
            Err(_) => self.left_below(place),
        };
        fs::read_dir(folder).unwrap().flat_map(|entry| look(&entry.unwrap().path())).collect()
    }

    #[track_caller]
    fn assert_erased(&self) {
        let team = &self.team;
        let statuses =
            || Vec::from_iter(team.json("task list").as_array().unwrap().iter().map(|it| it["status"].clone()));
        team.run("sync").ok();
        let before = statuses();
        team.pipe("redact --matching - --yes", self.secret.as_bytes()).ok();
        for _ in 0..2 {
            assert_eq!(self.left_in("the export", team.run("export").ok().out.as_bytes()), None, "{:?}", self.secret);
            assert_eq!(self.left_below(&team.root), [""; 0], "{:?}", self.secret);
            team.run("sync").ok();
        }
        assert_eq!(statuses(), before);
        team.assert_sound();
    }
}

/// One seed for each shape of secret. `DAICHO_SEED` moves them.
fn with_each_shape(preset: &str, plant: impl Fn(&mut Leak)) {
    let first: u64 = std::env::var("DAICHO_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in first..first + 5 {
        let mut leak = Leak::new(seed, preset);
        plant(&mut leak);
        leak.assert_erased();
    }
}

#[test]
fn through_commands_and_settings() {
    with_each_shape("team", |leak| {
        let settings = "preset: team\nnotifier: {alert_command: @}\nclis: {claude: {launch: [claude, @]}}\n";
        leak.write("daicho.yaml", settings);
        leak.plant(&[
            "config propose --as worker1",
            "config reject @",
            "config propose --as worker1",
            "config approve",
        ]);
        leak.plant(&[
            "config instruct --role worker1 @ --as operator",
            "run new @ --title @",
            "plan submit --as lead",
            "verdict cmd_001 revise --comment @ --suggestion @ --as reviewer",
            "plan submit --as lead",
            "verdict cmd_001 ok --as reviewer",
            "task create @ --notes @ --to worker1 --as lead",
            "task create @ --title @ --to worker2 --as lead",
            "task edit T1 @ --as lead",
            "send lead @ --as worker1",
            "declare --action work --title @ @ --as worker1",
            "warning raise --task T1 @ --as reviewer",
            "warning triage W-001 @ --as lead",
            "warning resolve W-001 @ --as lead",
            "agent reset worker2 --prompt @",
            "task report T1 @ --as worker1",
            "verdict T1 ok --comment @ --as reviewer",
            "task reopen T1 @ --as operator",
            "task report T1 @ --status failed --failure-reason @ --as worker1",
            "task redo T1 @ --as lead",
            "task cancel T2 @ --as lead",
        ]);
        leak.run("task create @ --as worker1").exits(3);
    });
}

#[test]
fn through_queue_files_and_the_dashboard() {
    with_each_shape("shogun", |leak| {
        leak.write("dashboard.md", "My note: @\n");
        leak.save("queue/shogun_to_karo.yaml", "- id: cmd_001\n  command: @\n  status: pending\n");
        leak.save(
            "queue/tasks/ashigaru1.yaml",
            "task:\n  task_id: t1\n  parent_cmd: cmd_001\n  description: @\n  status: assigned\n",
        );
        leak.save("queue/inbox/karo.yaml", "messages:\n- {from: ashigaru1, content: @, read: false, note: @}\n");
        leak.save("queue/reports/ashigaru1_report.yaml", "task_id: t1\nstatus: @\n");
        leak.save("queue/reports/ashigaru1_report.yaml", "task_id: t1\nstatus: done\nresult: {summary: @}\nother: @\n");
        leak.save("queue/tasks/ashigaru2.yaml", "task: [@\n");
        leak.plant(&["inbox --as karo", "send ashigaru1 @ --as karo", "run close cmd_001 @ --as karo"]);
        leak.write("queue/inbox/ashigaru2.yaml", "messages:\n- {from: karo, content: @}\n");
    });
}

#[test]
fn through_task_files_and_their_names() {
    with_each_shape("agentteams", |leak| {
        leak.plant(&["task create @ --notes @", "task create @", "warning raise --task T-1 @"]);
        leak.plant(&["handoff T-1 --to qa-review-guild/code-critic --memo @", "task cancel T-2 @"]);
    });
}

#[test]
fn through_results_and_what_personas_learn_from_them() {
    with_each_shape("tanebi", |leak| {
        leak.plant(&["run new @", "task create @ --to builder_v1 --domain backend", "task create @ --to builder_v1"]);
        leak.plant(&[
            "task report T1 @ --status failed --as builder_v1",
            "task report T2 @ --quality GREEN --as builder_v1",
        ]);
        leak.plant(&["run aggregate cmd_001", "run evolve cmd_001", "run new next"]);
    });
}

#[test]
fn through_evidence_and_verdicts() {
    with_each_shape("playbook", |leak| {
        leak.team.write("plan/playbook-a.md", PLAYBOOK);
        let token = leak.team.json("playbook review plan/playbook-a.md")["token"].take();
        let reviewer = format!("--as playbook_reviewer --token {}", token.as_str().unwrap());
        leak.plant(&[
            &format!("evidence run {reviewer} --item 1 --kind run -- printf %s @"),
            // Only the start and the end of this are kept, and both cuts fall into a text.
            &format!("evidence run {reviewer} --item summary -- sh -c 'yes \"$0\" | head -n 3000' @"),
            &format!("playbook verdict plan/playbook-a.md fail --item 1 --reason @ --fix-hint @ --related-subtask p1.1 {reviewer}"),
        ]);
    });
}
