//! Each reader on a large file and on one ten times as large, as a whole process. A linear reader takes about ten
//! times as long, and a quadratic one a hundred. The time for a file of one item is taken off both. The last
//! column is the peak memory for the larger file.

use std::error::Error;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USUAL_BYTES: usize = 300_000;
const ROUNDS: usize = 2;
const TEXT: &str = "The parser is done and its tests pass. Please look at the report, and say whether it can be merged";

/// A file is `head`, then `item` again and again with its number for `{n}` and the next for `{m}`, then `tail`.
struct Shape {
    name: &'static str,
    /// The file's path, and the arguments that have it read, with `FILE` for that path.
    call: (&'static str, &'static str),
    head: &'static str,
    item: &'static str,
    tail: &'static str,
}

const fn shape(name: &'static str, call: (&'static str, &'static str), [head, item, tail]: [&'static str; 3]) -> Shape {
    Shape { name, call, head, item, tail }
}

const INBOX: (&str, &str) = ("queue/inbox/lead.yaml", "check FILE");
const TASK_FILE: (&str, &str) = ("TASK-00001-a.yaml", "check FILE");
const RESULT: (&str, &str) = ("results/a.md", "check FILE");
const PLAYBOOK: (&str, &str) = ("playbook.md", "playbook show FILE");
const SCREEN: (&str, &str) = ("screen", "pane classify --cli kimi FILE");
const PLAN: (&str, &str) = ("cmd_001/plan.md", "check FILE");
const EXPORT: (&str, &str) = ("export", "verify --file FILE");
const ADOPT: &str = "init --preset shogun";
const REQUEST: &str = "- id: cmd_{n}\n  command: {text} {text} {text} {text} {text} {text}\n  status: done\n";
const MESSAGE: &str = "- content: {text} {text}\n  from: shogun\n  id: m{n}\n  read: true\n  timestamp: 2026-02-17\n";
const UNREAD: &str = "- content: {text} {text}\n  from: shogun\n  id: m{n}\n  read: false\n  timestamp: 2026-02-17\n";
const HANDOFF: &str = "- {from: a/b, to: c, at: 2026-02-17, memo: DECLARATION team=a role=b task=T-1 action=x | go}\n";
const SUBTASK: &str = "  - {id: s{n}, description: Build it, depends_on: [s{m}]}\n";

const SHAPES: &[Shape] = &[
    shape("inbox", INBOX, ["messages:\n", MESSAGE, ""]),
    shape("inbox, recovered", INBOX, ["messages:\n- a: b: c\n", MESSAGE, ""]),
    shape("inbox, adopted", ("queue/inbox/karo.yaml", ADOPT), ["messages:\n", MESSAGE, ""]),
    shape("inbox, unread, adopted", ("queue/inbox/karo.yaml", ADOPT), ["messages:\n", UNREAD, ""]),
    shape("requests, adopted", ("queue/shogun_to_karo.yaml", ADOPT), ["commands:\n", REQUEST, ""]),
    shape("keys given twice, recovered", INBOX, ["a: b: c\n", "key{n}: {text}\nkey{n}: other\n", ""]),
    shape("tiny lists", INBOX, ["a:\n", "- [ab]\n", ""]),
    shape("a fault on every line", INBOX, ["messages:\n", "- id: abcd\n", ""]),
    shape("task file, handoffs", TASK_FILE, ["id: T-1\nhandoffs:\n", HANDOFF, ""]),
    shape(
        "task file, flags",
        TASK_FILE,
        ["id: T-1\nstatus: done\nlocal_flags:\n", "  a_flag_of_our_own_{n}: yes\n", ""],
    ),
    shape("plan, last task first", PLAN, ["plan:\n  subtasks:\n", SUBTASK, "  - {id: s{m}}\n"]),
    shape("front matter", RESULT, ["---\ntags:\n", "  - tag{n}\n", "---\n"]),
    shape("playbook, boxes", PLAYBOOK, ["## phases\n### p1\n", "- [x] **p1.{n}**: {text}\n", ""]),
    shape("playbook, YAML", PLAYBOOK, ["## phases\n```\n- id: p1\n  subtasks:\n", "  - id: p1.{n}\n", "```\n"]),
    shape("playbook, one long line", PLAYBOOK, ["## phases\n### p1\n- [x] **p1.1**: ", "`a - PASS` ", "\n"]),
    shape("screen, open frames", SCREEN, ["", "╭─\n│ > {text}\n", ""]),
    shape("export, one long line", EXPORT, ["{\"hash\":\"\"", ",\"key{n}\":\"{text}\"", "}\n"]),
];

impl Shape {
    fn file(&self, bytes: usize) -> String {
        let fill = |pattern: &str, n: usize| {
            pattern.replace("{text}", TEXT).replace("{n}", &format!("{n:06}")).replace("{m}", &format!("{:06}", n + 1))
        };
        let count = bytes.div_ceil(fill(self.item, 0).len());
        let items: String = (1..=count).map(|n| fill(self.item, n)).collect();
        format!("{}{items}{}", self.head, fill(self.tail, count))
    }

    /// Milliseconds, and megabytes of memory.
    fn cost(&self, file: &str) -> Result<(f64, u64)> {
        let (scratch, (path, arguments)) = (tempfile::tempdir()?, self.call);
        let (folder, place) = (scratch.path(), scratch.path().join(path));
        fs::create_dir_all(place.parent().unwrap_or(folder))?;
        fs::write(place, file)?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_daicho"));
        command.current_dir(folder).args(arguments.replace("FILE", path).split(' ')).stdout(Stdio::null());
        let errors = tempfile::NamedTempFile::new()?;
        let start = Instant::now();
        let used = command.stderr(errors.reopen()?).spawn()?.wait4()?;
        // 1 is for what was found in the file. With any other failure, it has not been read.
        match used.status.code() {
            Some(0 | 1) => Ok((start.elapsed().as_secs_f64() * 1e3, used.rusage.maxrss >> 20)),
            _ => Err(format!("{}: {}", self.name, fs::read_to_string(errors)?).into()),
        }
    }
}

fn main() -> Result<()> {
    println!("best of {ROUNDS}, in ms\n{:<28} {:>8} {:>8} {:>6} {:>6}", "", "300 KB", "3 MB", "ratio", "MB");
    for shape in SHAPES {
        let (files, mut best) = ([1, USUAL_BYTES, 10 * USUAL_BYTES].map(|bytes| shape.file(bytes)), [f64::MAX; 3]);
        let mut peak = 0;
        for _ in 0..ROUNDS {
            for (file, best) in files.iter().zip(&mut best) {
                let (milliseconds, megabytes) = shape.cost(file)?;
                (*best, peak) = (best.min(milliseconds), peak.max(megabytes));
            }
        }
        let (usual, large) = (best[1] - best[0], best[2] - best[0]);
        println!("{:<28} {usual:>8.1} {large:>8.1} {:>6.1} {peak:>6}", shape.name, large / usual);
    }
    Ok(())
}
