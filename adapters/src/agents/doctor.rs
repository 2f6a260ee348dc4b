//! The checks behind `daicho doctor`. They change nothing, and each finding comes with its fix.

use super::install::instructions::{self, Visibility};
use super::wiring::{self, Part};
use super::{Inspection, Profiles, is_outside_worktree, locate};
use crate::code::Code;
use crate::sys::process;
use crate::tmux::{Tmux, TmuxError};
use crate::workspace::Disk;
use crate::workspace::config::Catalog;
use crate::{Result, Workspace, notifier};
use daicho_journal::Timestamp;
use daicho_projections::delivery::{DeliveryInputs, Reading};
use daicho_projections::team::roster;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, path::Path, process::Command, time::Duration};
use strum::{Display, IntoStaticStr};

/// Pane options came with 3.0, and the form of `display-message` that alerts use with 3.2.
const OLDEST_TMUX: [u32; 2] = [3, 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Severity {
    Ok,
    Warning,
    Error,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    pub check: String,
    pub severity: Severity,
    pub message: String,
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(check: &str, message: impl Into<String>) -> Finding {
        Finding { check: check.into(), severity: Severity::Ok, message: message.into(), fix: None }
    }

    pub fn warning(check: &str, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { severity: Severity::Warning, fix: Some(fix.into()), ..Finding::ok(check, message) }
    }

    pub fn error(check: &str, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { severity: Severity::Error, ..Finding::warning(check, message, fix) }
    }
}

/// The first dotted number that a program prints when asked for its version.
fn version_of(program: &Path, flag: &str) -> Option<String> {
    let output = process::run(Command::new(program).arg(flag), b"", Duration::from_secs(20)).ok()?;
    let number = regex_lite::Regex::new(r"\d+(\.\d+)+").ok()?;
    Some(number.find(&String::from_utf8_lossy(&output.stdout))?.as_str().into())
}

fn tmux_program() -> Finding {
    let install = "install tmux 3.2 or later: `apt-get install tmux` or `brew install tmux`";
    let Some(program) = locate("tmux", Path::new("")) else {
        return Finding::error("tmux", TmuxError::NotInstalled.to_string(), install);
    };
    let version = version_of(&program, "-V").unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').filter_map(|number| number.parse().ok()).collect();
    if !numbers.is_empty() && numbers.as_slice() < OLDEST_TMUX.as_slice() {
        return Finding::error("tmux", format!("version {version} is too old"), install);
    }
    Finding::ok("tmux", format!("version {version}"))
}

/// What a person should do about a pane that reads like this. `None` if it needs nobody.
pub fn advice(agent: &str, cli: &str, pane: &str, reading: Reading) -> Option<String> {
    Some(match reading {
        Reading::Idle | Reading::Busy | Reading::Watched => return None,
        Reading::Draft => format!("send or clear the text in pane {pane}"),
        Reading::Dialog => format!("answer the dialog in pane {pane}; daicho never does"),
        Reading::Exited => {
            format!(
                "see what {cli} said with `tmux capture-pane -p -S -50 -t {pane}`, then run `daicho up`; a script that starts {cli} must `exec` it"
            )
        }
        Reading::Limited | Reading::BackgroundJob | Reading::AwaitingAnswer => return None,
        Reading::TooSmall => format!("enlarge the window of pane {pane}"),
        Reading::CopyMode => format!("press q in pane {pane}"),
        Reading::Locked => format!("turn synchronize-panes off, or input on with `tmux select-pane -e -t {pane}`"),
        Reading::Missing => format!("run `daicho up`, or tag a pane: `tmux set -p -t PANE @agent_id {agent}`"),
        Reading::Ambiguous => {
            "find them with `tmux list-panes -a -F '#{pane_id} #{@agent_id}'`, and untag all but one: \
                               `tmux set -p -u -t PANE @agent_id`"
                .into()
        }
        Reading::Unreachable | Reading::Stuck => "see .daicho/notifier.log and `daicho log --kind delivery`".into(),
        Reading::Unknown => format!(
            "run `tmux capture-pane -e -p -t {pane} > screen.ansi`, fix `clis.{cli}` in daicho.yaml until \
             `daicho pane classify --cli {cli} screen.ansi` is right, then run `daicho config apply`"
        ),
    })
}

/// Inspects the pane of each agent that should have one on this host.
pub fn inspect_panes(workspace: &Workspace, profiles: &Profiles) -> Result<Vec<(DeliveryInputs, Inspection)>> {
    let mut all_inputs = workspace.engine.read(|state, _| DeliveryInputs::all(state, &roster::team(state)))?;
    all_inputs.retain(|inputs| !workspace.is_elsewhere(&inputs.agent).is_ok_and(|host| host.is_some()));
    let (tmux, private) = (Tmux::of_team(&workspace.root), workspace.private());
    let panes = tmux.panes(&workspace.root);
    let inspect = |inputs: &DeliveryInputs| match &panes {
        Ok(panes) => Inspection::of(&tmux, panes, &private, profiles, &inputs.agent, &inputs.running.cli).ok(),
        Err(TmuxError::NoServer) => Some(Inspection::without_screen(Reading::Missing, &inputs.running.cli)),
        Err(_) => None,
    };
    let inspections = all_inputs.into_iter().map(|inputs| {
        let inspection =
            inspect(&inputs).unwrap_or_else(|| Inspection::without_screen(Reading::Unreachable, &inputs.running.cli));
        (inputs, inspection)
    });
    Ok(inspections.collect())
}

fn pane(inputs: &DeliveryInputs, inspection: &Inspection) -> Finding {
    let (check, reading) = (format!("pane {}", inputs.agent), inspection.observation.reading);
    let id = inspection.pane.as_ref().map_or("", |pane| &pane.id);
    let message = if id.is_empty() { reading.to_string() } else { format!("{} in {id} is {reading}", inspection.cli) };
    match (advice(inputs.agent.as_str(), &inspection.cli, id, reading), reading) {
        (Some(fix), Reading::Draft | Reading::Dialog | Reading::CopyMode) => Finding::warning(&check, message, fix),
        (Some(fix), _) => Finding::error(&check, message, fix),
        (None, _) if inputs.is_stalled() => {
            let fix = "see what it owes with `daicho status`, and look at its pane";
            Finding::warning(&check, format!("{message}, and has ignored its reminders"), fix)
        }
        (None, _) => Finding::ok(&check, message),
    }
}

fn cli(root: &Path, name: &str, profiles: &Profiles) -> Result<Vec<Finding>> {
    let (profile, check) = (profiles.get(name)?, format!("cli {name}"));
    let program = profile.launch.first().map_or("", String::as_str);
    let installed =
        locate(program, root).map(|path| profile.version.as_ref().and_then(|_| version_of(&path, "--version")));
    let version = match (installed, &profile.version) {
        (None, _) => {
            let fix = format!("install it, or set `clis.{name}.launch` in daicho.yaml");
            Finding::error(&check, format!("`{program}` is not on PATH"), fix)
        }
        (Some(found), Some(known)) if found.as_ref() != Some(known) => Finding::warning(
            &check,
            format!("version {}, but the profile describes {known}", found.as_deref().unwrap_or("unknown")),
            format!(
                "if `daicho pane list` shows its panes correctly both when idle and when busy, set `clis.{name}.version` in daicho.yaml"
            ),
        ),
        (Some(found), _) => {
            Finding::ok(&check, found.map_or("installed".into(), |version| format!("version {version}")))
        }
    };
    let wired = |part: Part| {
        let (check, fix) = (format!("{part} {name}"), format!("run `daicho install {part}`"));
        match wiring::plan(root, name, profile, part) {
            Ok(Some(plan)) if plan.is_needed() => {
                Some(Finding::warning(&check, format!("not in {}, where {name} looks", plan.path().display()), fix))
            }
            Ok(plan) => plan.map(|plan| Finding::ok(&check, format!("in {}", plan.path().display()))),
            Err(problem) => Some(Finding::warning(&check, problem.to_string(), format!("then {fix}"))),
        }
    };
    let damage = profile.conversations.damage().map(|cause| {
        let fix = format!("restore it from a backup, or correct `clis.{name}.conversations.database` in daicho.yaml");
        Finding::error(&format!("conversations {name}"), format!("its database cannot be read: {cause}"), fix)
    });
    Ok([version].into_iter().chain(damage).chain([Part::Hooks, Part::Mcp].into_iter().filter_map(wired)).collect())
}

fn standing_instructions(workspace: &Workspace, catalog: Catalog) -> Vec<Finding> {
    let install = "run `daicho install instructions`";
    let finding = |(cli, file, seen)| {
        let check = format!("instructions {cli}");
        match seen {
            Visibility::Whole => Finding::ok(&check, format!("in {file}")),
            Visibility::Outdated => {
                let message = format!("missing, out of date or out of reach in {file}, which {cli} reads");
                Finding::warning(&check, message, install)
            }
            Visibility::Cut { room, loses_steps } => {
                let lost = if loses_steps { "daicho's steps" } else { "the end of your own text" };
                let message = format!("{cli} reads only {room} bytes of {file}, and so misses {lost}");
                let fix = format!(
                    "shorten it or the instruction files in its parent folders, or raise {cli}'s limit and `clis.{cli}.instruction_lookup.limit`"
                );
                Finding::warning(&check, message, fix)
            }
        }
    };
    match instructions::visibility(workspace, catalog) {
        Ok(files) => files.into_iter().map(finding).collect(),
        Err(problem) => vec![Finding::warning("instructions", problem.to_string(), format!("then {install}"))],
    }
}

/// A finding for each CLI that runs outside its worktree.
fn worktrees(
    workspace: &Workspace,
    catalog: Catalog,
    inspections: &[(DeliveryInputs, Inspection)],
) -> Result<Vec<Finding>> {
    let (team, code) = match Code::open(workspace, catalog) {
        Ok(code) => (workspace.team()?, code),
        Err(problem) => {
            let fix = "make the project a git repository with a commit, or take `code` out of daicho.yaml";
            return Ok(vec![Finding::error("worktrees", problem.to_string(), fix)]);
        }
    };
    let finding = |(DeliveryInputs { agent, .. }, inspection): &(DeliveryInputs, Inspection)| {
        let pane = inspection.pane.as_ref().filter(|_| inspection.observation.reading != Reading::Exited)?;
        let message = format!("{} runs outside its worktree, in {}", inspection.cli, pane.path.display());
        is_outside_worktree(code.as_ref(), &team, agent, pane)
            .then(|| Finding::error(&format!("worktree {agent}"), message, "run `daicho up` when it is idle"))
    };
    Ok(inspections.iter().filter_map(finding).collect())
}

fn notifier_process(workspace: &Workspace) -> Finding {
    let health = notifier::health(workspace);
    if let Some(problem) = health.problem() {
        let fix = if notifier::is_watched(workspace) {
            "its watchdog is replacing it; if this lasts, see .daicho/notifier.log and run `daicho up`"
        } else {
            "run `daicho notify --detach`, or `daicho up`"
        };
        let finding = Finding::error("notifier", problem.trim_start_matches("is "), fix);
        let severity = if health == notifier::Health::Outdated { Severity::Warning } else { Severity::Error };
        return Finding { severity, ..finding };
    }
    let here = Tmux::of_team(&workspace.root).socket_path().ok();
    match notifier::running(workspace) {
        None => Finding::ok("notifier", "starting"),
        Some((pid, server)) if here.is_some_and(|here| here != Path::new(&server)) => Finding::warning(
            "notifier",
            format!("process {pid} serves another tmux server, at {server}"),
            "if the team is on this one, run `daicho up`",
        ),
        Some((pid, _)) => Finding::ok("notifier", format!("running as process {pid}")),
    }
}

/// tmux, the CLIs, their wiring, the panes and the notifier. A team without panes needs none of them.
pub fn panes_and_clis(workspace: &Workspace, catalog: Catalog, profiles: &Profiles) -> Result<Vec<Finding>> {
    let inspections = inspect_panes(workspace, profiles)?;
    if inspections.is_empty() {
        return Ok(vec![Finding::ok("panes", "no agent of this team runs in a pane")]);
    }
    let mut findings = vec![tmux_program()];
    for name in inspections.iter().map(|(_, inspection)| inspection.cli.as_str()).collect::<BTreeSet<_>>() {
        findings.extend(cli(&workspace.root, name, profiles)?);
    }
    findings.extend(standing_instructions(workspace, catalog));
    findings.extend(inspections.iter().map(|(inputs, inspection)| pane(inputs, inspection)));
    findings.extend(worktrees(workspace, catalog, &inspections)?);
    findings.push(notifier_process(workspace));
    Ok(findings)
}

/// A finding if the last event is dated later than now, by more than hosts' clocks usually differ.
pub fn clock(workspace: &Workspace) -> Option<Finding> {
    const SKEW: Duration = Duration::from_secs(60);
    let last = workspace.engine.read(|state, head| state.event(head)).ok()??;
    let message = format!("event {} is dated {}, so a clock was set back or ran ahead", last.seq, last.at);
    let fix = "check this machine's time; order goes by `seq`, so only times, ages and filters by time are off";
    (last.at.since(Timestamp::now()) > SKEW).then(|| Finding::warning("clock", message, fix))
}

pub fn file_system(workspace: &Workspace) -> Finding {
    let (check, private) = ("file system", workspace.private());
    let queue = Some(workspace.root.join(crate::dialects::QUEUE)).filter(|queue| queue.exists());
    let unwritable = [private.clone(), workspace.journal()]
        .into_iter()
        .chain(queue)
        .find_map(|path| rustix::fs::access(&path, rustix::fs::Access::WRITE_OK).err().map(|cause| (path, cause)));
    let free = rustix::fs::statvfs(&private).map_or(u64::MAX, |stats| stats.f_bavail.saturating_mul(stats.f_frsize));
    match (unwritable, Disk::under(&private)) {
        (Some((path, cause)), _) => {
            let fix = "let this user write there; a sandbox needs the workspace among its writable folders";
            Finding::error(check, format!("{} cannot be written: {cause}", path.display()), fix)
        }
        (_, Disk::Doubtful(kind) | Disk::Unsafe(kind)) if !workspace.engine.is_shared() => {
            Finding::warning(check, format!("the journal is on {kind}"), "move the workspace to a local disk")
        }
        _ if free < 50 << 20 => {
            Finding::warning(check, format!("only {} MB are free", free >> 20), "make room on the disk")
        }
        _ => Finding::ok(check, "local and writable"),
    }
}
