//! Evidence: a command that the reviewer ran, and how it went.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_text};
use crate::kernel::state::State;
use crate::review::checks::{self, FOLDER};
use crate::review::playbooks::{self, Playbook};
use crate::review::rounds::Round;
use daicho_journal::{Content, EvidenceKind, Fact, Seq};

/// What a reviewer asks to have run as evidence, apart from the command.
#[derive(Clone, Debug, Default)]
pub struct CheckRequest {
    pub token: Option<String>,
    pub item: Option<u32>,
    pub kind: Option<EvidenceKind>,
    pub expected: i32,
    /// Why it takes the place of the failed evidence of its item and kind.
    pub replaces_failed: Option<String>,
}

/// One run of a reviewer's command.
#[derive(Clone, Debug, Default)]
pub struct CheckRun {
    pub command: String,
    /// Where it ran, below the top of the work tree.
    pub folder: String,
    /// None if it was ended by a signal or the time limit.
    pub exit: Option<i32>,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
    /// The files that it changed or removed, of those that were there when the round opened.
    pub altered: Vec<String>,
    pub tree_before: String,
    pub tree: String,
}

fn without_colours(line: &str) -> String {
    let mut pieces = line.split('\u{1b}');
    let first = pieces.next();
    let rest = pieces.filter_map(|piece| piece.split_once(|c: char| c.is_ascii_alphabetic())).map(|(_, text)| text);
    first.into_iter().chain(rest).collect::<String>().trim().into()
}

impl CheckRun {
    /// Checks are often written as `test && echo PASS || echo FAIL`, which exits 0 either way.
    fn says_fail(&self) -> bool {
        let last = |text: &'_ str| text.lines().rev().map(without_colours).find(|line| !line.is_empty());
        let is_fail =
            |line: String| line.strip_prefix("FAIL").is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
        [&self.stdout, &self.stderr].into_iter().filter_map(|text| last(text)).any(is_fail)
    }
}

fn recorded(playbook: &Playbook, round: &Round, request: &CheckRequest, run: &CheckRun) -> Fact {
    Fact::EvidenceRecorded {
        playbook: playbook.path.clone(),
        round: round.number,
        item: request.item,
        kind: request.kind,
        exit: run.exit,
        expected: request.expected,
        timed_out: run.timed_out,
        passed: run.exit == Some(request.expected) && !run.says_fail(),
        altered: !run.altered.is_empty(),
        tree_before: run.tree_before.clone(),
        tree: run.tree.clone(),
    }
}

/// The failed evidence that a request with a reason is to replace.
fn replaced(state: &State<'_>, playbook: &Playbook, request: &CheckRequest) -> Vec<Seq> {
    let checks = checks::of(state, &playbook.subject());
    let failures = checks.failures(state).into_iter();
    failures
        .filter(|failed| (failed.item, failed.kind) == (request.item, request.kind))
        .map(|failed| failed.seq)
        .collect()
}

/// Judges a request before its command is run, so that nothing is run for a caller who would be refused.
pub fn admit_evidence(ctx: &mut DecisionContext<'_>, request: &CheckRequest) -> Decided<Playbook> {
    let (playbook, round) = playbooks::by_token(&ctx.state, request.token.as_deref())?;
    playbook.require_item(request.item)?;
    if let Some(reason) = &request.replaces_failed {
        require_text(
            "the reason",
            Some(reason).filter(|reason| reason.trim() != "WHY").map(String::as_str),
            "--replaces-failed \"WHY\"",
        )?;
        if replaced(&ctx.state, &playbook, request).is_empty() {
            let message = format!("{} has no failed evidence of this kind to replace", checks::item_name(request.item));
            return Err(Rejection::invalid(
                ErrorCode::NothingToReplace,
                message,
                "give the `--item` and `--kind` of the evidence that failed",
            ));
        }
    }
    ctx.check(recorded(&playbook, &round, request, &CheckRun::default()));
    Ok(playbook)
}

pub fn record_evidence(ctx: &mut DecisionContext<'_>, request: &CheckRequest, run: CheckRun) -> Decided<()> {
    let (playbook, round) = playbooks::by_token(&ctx.state, request.token.as_deref())?;
    playbook.require_item(request.item)?;
    let fact = recorded(&playbook, &round, request, &run);
    let reason =
        request.replaces_failed.as_ref().filter(|_| matches!(fact, Fact::EvidenceRecorded { passed: true, .. }));
    let mut fields = vec![("stdout".into(), run.stdout), ("stderr".into(), run.stderr)];
    fields.extend((!run.folder.is_empty()).then(|| (FOLDER.into(), run.folder)));
    ctx.emit(fact, Content { comments: run.altered, fields, ..Content::text(run.command) });
    if let Some(reason) = reason {
        for evidence in replaced(&ctx.state, &playbook, request) {
            let fact = Fact::EvidenceWaived { playbook: playbook.path.clone(), round: round.number, evidence };
            ctx.emit(fact, Content::text(reason));
        }
    }
    Ok(())
}
