//! What a playbook's review needs beyond the shared rules: a PASS is earned by the reviewer's own evidence.

use crate::kernel::action::Action;
use crate::kernel::transition::{Circumstance, Transition};
use crate::kernel::violation::Violation;
use crate::review::checks::{self, CODE_KINDS, Check, Checks};
use crate::review::playbooks::{self, Playbook, TOKEN};
use crate::review::rounds::{Round, Subject};
use crate::team::roster;
use daicho_journal::{EvidenceKind, Fact, Verdict};

fn round(t: &Transition<'_>) -> Option<(Playbook, Round)> {
    let playbook = playbooks::get(t.state, Subject::of(t.state, t.fact())?.id())?;
    playbook.round(t.state).map(|round| (playbook, round))
}

pub(super) fn token_is_the_reviewers(t: &Transition<'_>) -> Vec<Violation> {
    let stranger = round(t).filter(|(_, round)| round.reviewer != *t.me() && !t.me().is_operator());
    Vec::from_iter(stranger.map(|(playbook, Round { reviewer, .. })| {
        let hint = if roster::process_of(t.team, &reviewer) == t.actor().process() {
            format!("the reviewer runs this, with `--as {reviewer}`")
        } else {
            format!("wait for {reviewer}")
        };
        Violation::of(
            format!("this round of {} is {reviewer}'s, and no other agent can use its token", playbook.path),
            hint,
        )
    }))
}

pub(super) fn phases_are_done(t: &Transition<'_>) -> Vec<Violation> {
    let violation = |circumstance: &Circumstance| {
        let (Circumstance::UnfinishedPhases(phases), Fact::PlaybookSubmitted { playbook, .. }) =
            (circumstance, t.fact())
        else {
            return None;
        };
        let hint = "finish them: tick each subtask, and set the phase's status to done";
        Some(Violation::of(format!("these phases of {playbook} are not done: {}", phases.join(", ")), hint))
    };
    t.circumstances.iter().filter_map(violation).collect()
}

/// A PASS that is being given, with the checks behind it.
struct Pass<'a> {
    transition: &'a Transition<'a>,
    playbook: Playbook,
    round: Round,
    checks: Checks,
    code_items: &'a [u32],
}

impl<'a> Pass<'a> {
    fn of(transition: &'a Transition<'a>) -> Option<Pass<'a>> {
        let Fact::PlaybookJudged { verdict: Verdict::Ok, code_items, .. } = transition.fact() else { return None };
        // Anyone else is refused for that alone, and is not told how to gather evidence.
        let me = transition.me();
        let (playbook, round) = round(transition).filter(|(_, round)| round.reviewer == *me || me.is_operator())?;
        Some(Pass { checks: checks::of(transition.state, &round.subject), transition, playbook, round, code_items })
    }

    fn own(&self, item: Option<u32>) -> impl Iterator<Item = &Check> {
        self.checks.passed.iter().filter(move |check| check.by == *self.transition.me() && check.item == item)
    }

    fn has(&self, item: u32, kind: EvidenceKind) -> bool {
        self.own(Some(item)).any(|check| check.kind == Some(kind))
    }

    /// The command that gathers evidence, up to its `--`. Only the reviewer is told the token.
    fn gather(&self, item: Option<u32>, kind: Option<&str>) -> String {
        let (t, brief) = (self.transition, self.playbook.brief(self.transition.state));
        let token = brief.field(TOKEN).filter(|_| *t.me() == self.round.reviewer).unwrap_or("TOKEN");
        let speaker = if t.team.agent(t.me()).is_none() { format!(" --as {}", t.me()) } else { String::new() };
        let (item, kind) =
            (item.map_or("summary".into(), |item| item.to_string()), kind.map(|kind| format!(" --kind {kind}")));
        format!("daicho evidence run --token {token}{speaker} --item {item}{}", kind.unwrap_or_default())
    }

    fn changes(&self) -> Vec<Violation> {
        let Fact::PlaybookJudged { goal, tree, .. } = self.transition.fact() else { return Vec::new() };
        let again = Action::ReviewPlaybook(self.playbook.path.clone());
        let found = [
            (
                self.checks.altered,
                "a reviewer's command has changed the work under review",
                format!("a reviewer changes nothing: put the files back, then: {again}"),
            ),
            (
                self.round.revision.goal.as_ref() != Some(goal),
                "the goal or the subtasks have changed since the round was opened",
                again.to_string(),
            ),
            (
                self.checks.tree.as_ref().is_some_and(|then| then != tree),
                "the work tree has changed since the evidence was gathered",
                "gather all evidence again".into(),
            ),
        ];
        found
            .into_iter()
            .filter(|(holds, ..)| *holds)
            .map(|(_, message, hint)| Violation::of(message.into(), hint))
            .collect()
    }

    fn lacks(&self, item: Option<u32>, failures: &[&Check]) -> Vec<Violation> {
        let (t, name) = (self.transition, checks::item_name(item));
        let failed = |check: &&Check| {
            let hint = format!(
                "give a FAIL, or run the same command again. If the command was at fault, say why: {} --replaces-failed \"WHY\" -- COMMAND",
                self.gather(item, check.kind.map(Into::into))
            );
            Violation::of(format!("the evidence for {name} in event {} has failed", check.seq), hint)
        };
        let mut found: Vec<Violation> = failures.iter().filter(|check| check.item == item).map(failed).collect();
        let gather = |kind: &str| format!("{} -- COMMAND", self.gather(item, Some(kind)));
        let has_any = self.own(item).next().is_some();
        if !has_any && found.is_empty() {
            found.push(Violation::of(format!("{name} has no evidence from {} in this round", t.me()), gather("KIND")));
        }
        let Some(number) = item else { return found };
        for kind in CODE_KINDS.into_iter().filter(|kind| self.code_items.contains(&number) && !self.has(number, *kind))
        {
            found.push(Violation::of(
                format!("{name} is code work and has no `{kind}` evidence"),
                gather(kind.into_str()),
            ));
        }
        if has_any && t.circumstances.contains(&Circumstance::UnclassedItem(number)) {
            found.push(Violation::of(
                format!("{name} is not marked as code or non-code"),
                format!("add `--code {number}` or `--not-code {number}`"),
            ));
        }
        found
    }
}

pub(super) fn pass_is_earned(t: &Transition<'_>) -> Vec<Violation> {
    let Some(pass) = Pass::of(t) else { return Vec::new() };
    let (mut found, failures) = (pass.changes(), pass.checks.failures(t.state));
    found.extend((1..=pass.playbook.items).map(Some).chain([None]).flat_map(|item| pass.lacks(item, &failures)));
    if t.circumstances.contains(&Circumstance::CodeSubtask) && pass.code_items.is_empty() {
        let hint = "mark that subtask's items with `--code N`, and give each `syntax`, `run` and `edge` evidence";
        found.push(Violation::of("a subtask has `coding: true`, but no item has code evidence".into(), hint));
    }
    found
}

pub(super) fn code_is_shown_to_exist(t: &Transition<'_>) -> Vec<Violation> {
    let Some(pass) = Pass::of(t) else { return Vec::new() };
    let lacking = pass.code_items.iter().filter(|item| !pass.has(**item, EvidenceKind::Exists));
    lacking
        .map(|item| Violation::of(format!("item {item} is code work and has passed with no `exists` evidence"), ""))
        .collect()
}

/// Archiving needs a PASS for the playbook and the work tree as they are now.
pub(super) fn archive_has_a_pass(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::PlaybookArchived { playbook: path, .. } = t.fact() else { return Vec::new() };
    let present = t
        .circumstances
        .iter()
        .find_map(|it| if let Circumstance::PresentRevision { goal, tree } = it { Some((goal, tree)) } else { None });
    let lack = match (round(t).map(|(_, round)| round), present) {
        (None, _) => "no review of it is on record, whatever its `reviewed` says".into(),
        (Some(round), _) if round.verdict() != Some(Verdict::Ok) => {
            format!("round {} of its review has not passed", round.number)
        }
        (Some(round), Some((goal, _))) if round.revision.goal.as_ref() != Some(goal) => {
            "its goal or its subtasks have changed since its PASS".into()
        }
        (Some(round), Some((_, tree))) if round.revision.tree.as_ref() != Some(tree) => {
            "the work tree has changed since its PASS".into()
        }
        (Some(_), _) => return Vec::new(),
    };
    vec![Violation::of(format!("{path} cannot be archived: {lack}"), Action::ReviewPlaybook(path.clone()).to_string())]
}
