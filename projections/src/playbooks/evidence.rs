//! Evidence: a command that the reviewer ran, and how it went.

use super::{Round, admit};
use crate::{Decided, DecisionContext, Rejection};
use daicho_journal::{Content, EvidenceKind, Fact};

/// One run of a reviewer's command.
#[derive(Clone, Debug)]
pub struct Trial {
    pub command: String,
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

impl Trial {
    /// Checks are often written as `test && echo PASS || echo FAIL`, which exits 0 either way.
    fn says_fail(&self) -> bool {
        let last = |text: &'_ str| text.lines().rev().map(without_colours).find(|line| !line.is_empty());
        let is_fail =
            |line: String| line.strip_prefix("FAIL").is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
        [&self.stdout, &self.stderr].into_iter().filter_map(|text| last(text)).any(is_fail)
    }
}

impl Round {
    pub fn require_item(&self, item: Option<u32>) -> Decided<()> {
        if item.is_some_and(|item| !(1..=self.items).contains(&item)) {
            let hint = format!("give a number from 1 to {}, or `summary`", self.items);
            return Err(Rejection::invalid(
                "unknown_item",
                format!("{} has no item {}", self.playbook, item.unwrap_or_default()),
                hint,
            ));
        }
        Ok(())
    }
}

pub fn record_evidence(
    ctx: &mut DecisionContext<'_>,
    token: Option<&str>,
    item: Option<u32>,
    kind: Option<EvidenceKind>,
    expected: i32,
    trial: Trial,
) -> Decided<()> {
    let round = admit(ctx, token)?;
    round.require_item(item)?;
    let passed = trial.exit == Some(expected) && !trial.says_fail();
    let Trial { command, exit, timed_out, stdout, stderr, altered, tree_before, tree } = trial;
    let (comments, altered) = (altered.clone(), !altered.is_empty());
    let content = Content {
        comments,
        fields: vec![("stdout".into(), stdout), ("stderr".into(), stderr)],
        ..Content::text(command)
    };
    let (playbook, round) = (round.playbook, round.number);
    ctx.emit(
        Fact::EvidenceRecorded {
            playbook,
            round,
            item,
            kind,
            exit,
            expected,
            timed_out,
            passed,
            altered,
            tree_before,
            tree,
        },
        content,
    );
    Ok(())
}
