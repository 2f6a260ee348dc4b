//! What each reader must do with any input. The fuzzer searches for an input that breaks one of these checks, and
//! the ordinary tests run them on the cases that once did.

#[allow(dead_code)]
#[path = "../cli/app/data.rs"]
mod data;

use daicho_adapters::agents::usage::{RecordFormat, RecordReader, Replies};
use daicho_adapters::agents::{Profiles, Screen};
use daicho_adapters::dialects::playbook::{Playbook, read_verdict};
use daicho_adapters::dialects::{self, Finding, FindingKind, ReadMode, Reading, check, tanebi};
use daicho_adapters::sync::secret::{MASK, Secret};
use daicho_adapters::workspace::store;
use daicho_journal::{Address, Content, Record, Seq, Team, Version};
use daicho_projections::delivery;
use daicho_projections::intake::Claim;
use daicho_projections::usage::decisions::Outstanding;
use daicho_projections::work::handoffs::Declaration;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

pub fn of(reader: &str) -> fn(&[u8]) {
    match reader {
        "queue" => queue,
        "recovery" => recovery,
        "task-file" => task_file,
        "front-matter" => front_matter,
        "playbook" => playbook,
        "declaration" => declaration,
        "screen" => screen,
        "usage" => usage,
        "export" => export,
        "address" => address,
        "secret" => secret,
        "patch" => patch,
        _ => panic!("there is no reader named {reader:?}"),
    }
}

static TEAMS: LazyLock<BTreeMap<&str, Team>> = LazyLock::new(|| {
    let team = |name: &str| data::CATALOG.resolve(&format!("preset: {name}"), "Asia/Tokyo").unwrap();
    data::CATALOG.presets.iter().map(|(name, _)| (*name, team(name))).collect()
});

/// The end of a file counts as a line, also when the last one has no line break.
fn assert_within(input: &[u8], line: u32) {
    let last = input.iter().filter(|byte| b"\r\n".contains(byte)).count() + 2;
    assert!((1..=last).contains(&(line as usize)), "line {line} of {last}");
}

fn is_syntax_error(finding: &Finding) -> bool {
    finding.kind == FindingKind::YamlSyntax
}

fn read(preset: &str, path: &str, input: &[u8]) -> Reading {
    let mode = if input.len().is_multiple_of(2) { ReadMode::Adopting } else { ReadMode::Edit };
    let reading = dialects::read(&TEAMS[preset], path, input, mode);
    let lines = reading.findings.iter().map(|finding| finding.line).chain(reading.claims.iter().map(|(line, _)| *line));
    lines.for_each(|line| assert_within(input, line));
    assert!(reading.readable || !reading.findings.is_empty(), "{path} is refused without a cause");
    if reading.findings.iter().any(is_syntax_error) {
        let empties = |claim: &Claim| matches!(claim, Claim::Vacant(_) | Claim::RunList(_));
        assert!(!reading.readable && !reading.claims.iter().any(|(_, claim)| empties(claim)), "{reading:?}");
    }
    reading
}

/// Reads the input as each file whose hallmark it has, so that any real file serves as a seed.
fn queue(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for (hallmark, preset, path) in [
        ("messages", "shogun", "queue/inbox/karo.yaml"),
        ("command", "shogun", "queue/shogun_to_karo.yaml"),
        ("task:", "shogun", "queue/tasks/ashigaru1.yaml"),
        ("worker_id", "shogun", "queue/reports/gunshi_report.yaml"),
        ("queue:", "bank", "queue/manager_to_senior.yaml"),
        ("plan_review_request", "bank", "queue/review/senior_to_reviewer.yaml"),
        ("junior_id", "bank", "queue/review/junior_to_reviewer.yaml"),
        ("plan_review_response", "bank", "queue/review/reviewer_to_senior.yaml"),
        ("verdict", "bank", "queue/review/reviewer_to_junior.yaml"),
        ("persona:", "tanebi", "personas/active/builder_v1.yaml"),
        ("subtasks", "tanebi", "work/cmd_001/plan.md"),
        ("tanebi:", "tanebi", "config.yaml"),
    ] {
        if text.contains(hallmark) {
            read(preset, path, input);
        }
    }
}

/// A request keeps whatever YAML it holds, parsed or recovered. Written out, that must be valid and say the same.
fn recovery(input: &[u8]) {
    const PATH: &str = "queue/shogun_to_karo.yaml";
    let requests = |reading: Reading| {
        reading.claims.into_iter().filter_map(|(_, claim)| if let Claim::Run(run) = claim { Some(run) } else { None })
    };
    for first in requests(read("shogun", PATH, &[b"id: cmd_1\n", input].concat())).take(1) {
        let written = first.content.document.clone().unwrap();
        let listed: String = written.split_inclusive('\n').map(|line| format!("  {line}")).collect();
        let again = read("shogun", PATH, format!("-\n{listed}").as_bytes());
        // The list around it adds a level, and a request that was filed under its id has none inside.
        let is_excused =
            |cause: &str| cause.contains("levels deep") || (cause == "`id` is missing" && first.id.as_str() != "cmd_1");
        if again.findings.iter().any(|finding| is_excused(&finding.cause)) {
            continue;
        }
        assert!(again.findings.iter().all(|finding| !is_syntax_error(finding)), "{written}\n{again:?}");
        let second = requests(again).next().expect("the request is lost");
        assert_eq!((&second.content, second.status), (&first.content, first.status));
    }
}

fn task_file(input: &[u8]) {
    read("agentteams", ".codex/states/TASK-00001-a.yaml", input);
    let remarks = check::check(data::CATALOG, Path::new("absent/TASK-00001-a.yaml"), input, false).unwrap();
    remarks.iter().for_each(|remark| assert_within(input, remark.line));
}

fn front_matter(input: &[u8]) {
    read("tanebi", "work/cmd_001/results/subtask_001.md", input);
    let Some(text) = str::from_utf8(input).ok().filter(|text| !text.contains(['\r', '\u{feff}'])) else { return };
    let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(tanebi::read_report(&from_windows), tanebi::read_report(text));
}

/// A verdict's edits do what they are for, and leave the goal as it was reviewed.
fn playbook(input: &[u8]) {
    let text = &String::from_utf8_lossy(input);
    let _ = read_verdict(text);
    let before = Playbook::read(text);
    let goal = before.outline("").goal;
    before.phases.iter().for_each(|phase| assert_within(input, phase.line as u32 + 1));
    if let Some(marked) = before.marked_reviewed(text) {
        let after = Playbook::read(&marked);
        assert_eq!((after.reviewed, &after.outline("").goal), (Some(true), &goal), "{marked}");
    }
    let ids: Vec<String> = before.phases.iter().flat_map(|phase| &phase.subtasks).map(|it| it.id.clone()).collect();
    let reopened = before.reopened(text, &ids);
    let after = Playbook::read(&reopened);
    assert!(after.phases.iter().flat_map(|phase| &phase.subtasks).all(|subtask| !subtask.checked), "{reopened}");
    assert_eq!(after.outline("").goal, goal, "{reopened}");
}

fn declaration(input: &[u8]) {
    let memo = String::from_utf8_lossy(input);
    let Some(declaration) = Declaration::parse(&memo) else { return };
    assert!(Declaration::is_attempted(&memo));
    assert_eq!(Declaration::parse(&declaration.to_string()).as_ref(), Some(&declaration));
    assert_eq!(Declaration::parse(&format!("{declaration} | why\n{memo}")), Some(declaration));
}

/// The notifier types where a screen reads as idle, so that takes a composer with nothing in it.
/// A record gives the same in two pieces as in one, under each CLI's reader.
fn usage(input: &[u8]) {
    for format in [RecordFormat::Claude, RecordFormat::Codex, RecordFormat::Copilot, RecordFormat::Kimi] {
        let read = |ends: &[usize]| {
            let (mut reader, mut replies) = (RecordReader::new(format), Replies::default());
            let mut found = Outstanding::default();
            for end in ends {
                reader.read(&input[reader.offset as usize..*end], &mut replies, &mut found).unwrap();
            }
            (reader.offset as usize, found)
        };
        let (offset, whole) = read(&[input.len()]);
        assert_eq!(offset, input.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        assert!(
            whole.replies.iter().all(|reply| !reply.tokens.is_zero() && !reply.model.contains(char::is_whitespace))
        );
        assert_eq!(read(&[input.len() / 2, input.len()]), (offset, whole));
    }
}

fn screen(input: &[u8]) {
    static PROFILES: LazyLock<Profiles> = LazyLock::new(|| Profiles::of(data::CATALOG, &TEAMS["team"]).unwrap());
    let capture = &String::from_utf8_lossy(input);
    let cursor_row = input.last().filter(|byte| **byte != b'\n').map(|byte| usize::from(byte % 64));
    for name in PROFILES.names() {
        let verdict = PROFILES.get(name).unwrap().classify(Screen { capture, cursor_row, ..Screen::default() });
        match verdict.reading {
            delivery::Reading::Idle => assert_eq!(verdict.composer.as_deref(), Some("")),
            delivery::Reading::Draft => assert_ne!(verdict.composer.as_deref().unwrap(), ""),
            _ => {}
        }
        assert!(!verdict.composer.unwrap_or_default().contains('\u{1b}'));
    }
}

fn export(input: &[u8]) {
    let lines = String::from_utf8_lossy(input);
    if let Ok(proof) = daicho_replay::verify_export(&mut &*input, None) {
        assert!(lines.contains('{') && proof.head.seq.0 as usize <= lines.lines().count());
    }
    for record in lines.lines().filter_map(|line| Record::from_line(Seq(1), line).ok()) {
        assert_eq!(Record::from_line(Seq(1), &record.to_line().unwrap()).unwrap(), record);
        let Ok(event) = record.event() else { continue };
        assert_eq!(event.seal(event.seq, None).unwrap().event().unwrap(), event);
    }
}

/// The settings read back from a URL that spells them out, and the input, as a password, shows nowhere.
fn address(input: &[u8]) {
    let encoded = |bytes: &[u8]| bytes.iter().map(|byte| format!("%{byte:02x}")).collect::<String>();
    let text = String::from_utf8_lossy(input);
    if let Ok(settings) = Address::parse(&text).map(|address| address.settings()) {
        let pairs: Vec<_> =
            settings.iter().map(|(key, value)| format!("{key}={}", encoded(value.as_bytes()))).collect();
        assert_eq!(Address::parse(&format!("postgres://?{}", pairs.join("&"))).unwrap().settings(), settings);
        assert!(!settings.contains_key("password"));
    }
    let url = format!("postgres://me:hunter2{text}hunter2@host/db");
    let shown = match Address::parse(&url) {
        Ok(address) => format!("{address} {:?}", address.settings()),
        Err(error) => error.to_string(),
    };
    assert!(!shown.contains("hunter2"), "{shown}");
    if !text.contains(['\r', '\n']) {
        let recorded = store::without_store(&format!("store: {url}\n# {url}\npreset: team # {url}\n"));
        assert!(!recorded.contains("hunter2"), "{recorded}");
    }
}

/// The first line is the secret, and the rest is the text around it.
fn secret(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (leaked, around) = text.split_once('\n').unwrap_or((&text, ""));
    let (Ok(secret), leaked) = (Secret::new(leaked), leaked.trim()) else { return };
    for spelled in [leaked.to_owned(), serde_json::json!(leaked).to_string()] {
        let masked = secret.mask(format!("{around}{spelled}{around}").as_bytes()).expect("the secret is not found");
        assert_eq!(secret.mask(&masked), None, "the secret is still there");
        assert!(String::from_utf8(masked).unwrap().contains(MASK));
    }
}

/// Each part of the input, between NUL bytes, is put into a large file, whose every version must read back exactly.
/// The last part is also taken as a list of pieces, which may be refused.
fn patch(input: &[u8]) {
    static FILE: LazyLock<String> =
        LazyLock::new(|| (0..900).map(|n| format!("- id: m{n}\n  é: {}\n", n % 7)).collect());
    let read = |stored: &[Content]| Version::read(Seq(stored.len() as u64), |seq| stored[seq.0 as usize - 1].clone());
    let (mut file, parts) = (FILE.as_bytes().to_vec(), Vec::from_iter(input.split(|byte| *byte == 0).take(16)));
    let mut stored = vec![Content::bytes(&file)];
    for part in &parts {
        let start = part.iter().fold(0, |hash: usize, byte| (hash * 31 + usize::from(*byte)) % file.len());
        file.splice(start..file.len().min(start + part.len() % 5 * 40), part.iter().copied());
        stored.push(Version::store(&file, || read(&stored)));
        assert!(read(&stored).unwrap().bytes == file);
    }
    if let Some(pieces) = parts.last().and_then(|part| serde_json::from_slice(part).ok()) {
        stored.push(Content { pieces, ..Content::bytes(input) });
        stored.push(Version::store(&file, || read(&stored)));
        assert!(read(&stored).unwrap().bytes == file);
    }
}
