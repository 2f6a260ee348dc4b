//! `doctor`: everything that a team needs, checked, with a fix for each finding.

use crate::app::config;
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::soundness;
use crate::app::view::View;
use crate::output::terminal::{count, table};
use daicho_adapters::agents::Profiles;
use daicho_adapters::agents::doctor::{self, Finding, Severity};
use daicho_adapters::{Workspace, anchors};
use serde::Serialize;

#[derive(Serialize)]
struct DoctorView {
    findings: Vec<Finding>,
}

impl View for DoctorView {
    fn text(&self) -> String {
        let mut rows = Vec::new();
        for Finding { check, severity, message, fix } in &self.findings {
            rows.push([severity.to_string(), check.clone(), message.clone()]);
            rows.extend(fix.iter().map(|fix| [String::new(), String::new(), format!("fix: {fix}")]));
        }
        table(&rows)
    }
}

fn finding(check: &str, failure: CommandError) -> Finding {
    Finding::error(check, failure.message, failure.hint)
}

fn journal(workspace: &Workspace) -> Result<Finding> {
    let head = soundness::verify(workspace)?.head;
    Ok(Finding::ok("journal", format!("{}, and the chain holds", count(head.seq.0 as usize, "event"))))
}

fn write_lock(workspace: &Workspace) -> Finding {
    match workspace.engine.probe_writing() {
        Ok(()) => Finding::ok("write lock", "a command can append"),
        Err(failure) => finding("write lock", failure.into()),
    }
}

fn state_folder(workspace: &Workspace) -> Option<Finding> {
    let message = |cause| format!("no checkpoint can be kept, so lost events would go unnoticed: {cause}");
    let fix = "set XDG_STATE_HOME to a folder that this user can write";
    anchors::obstacle(workspace).map(|cause| Finding::warning("state folder", message(cause), fix))
}

fn team(workspace: &Workspace) -> Result<Vec<Finding>> {
    let team = workspace.team()?;
    let configuration = match config::drift(workspace, &team) {
        Some(drift) => Finding::warning("configuration", drift, "`daicho config show` prints what is in effect"),
        None => Finding::ok("configuration", "daicho.yaml is in effect"),
    };
    Ok([vec![configuration], doctor::panes_and_clis(workspace, data::CATALOG, &Profiles::of(data::CATALOG, &team)?)?]
        .concat())
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let findings = match context.workspace() {
        Ok(workspace) => {
            let journal = journal(&workspace).unwrap_or_else(|failure| finding("journal", failure));
            let team = team(&workspace).unwrap_or_else(|failure| vec![finding("configuration", failure)]);
            [
                vec![journal, write_lock(&workspace), doctor::file_system(&workspace)],
                doctor::clock(&workspace).into_iter().chain(state_folder(&workspace)).collect(),
                team,
            ]
            .concat()
        }
        Err(failure) => vec![finding("workspace", failure)],
    };
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let view = DoctorView { findings };
    if errors == 0 {
        return context.print(&view);
    }
    if !context.globals.json {
        context.print(&view)?;
    }
    let message = format!("{} failed", count(errors, "check"));
    Err(CommandError::failed("unhealthy", message, "each finding gives its fix")
        .with_detail("findings", &view.findings))
}
