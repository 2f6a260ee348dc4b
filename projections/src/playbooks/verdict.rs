//! The verdict on a playbook. PASS has to be earned by evidence; FAIL has to say what to mend.

use super::{Outline, Round, admit, refusal, tell};
use crate::rules::Rule;
use crate::{Decided, DecisionContext, Rejection, Violation, roster};
use daicho_journal::{AgentId, Content, EvidenceKind, Fact, Role, Verdict};

const CODE_KINDS: [EvidenceKind; 3] = [EvidenceKind::Syntax, EvidenceKind::Run, EvidenceKind::Edge];

/// Why one item fails.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Objection {
    /// A number, `summary`, or the item's text.
    pub item: String,
    pub reason: String,
    pub related_subtask: String,
    pub fix_hint: String,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    pub objections: Vec<Objection>,
    /// The items that the reviewer classes as code work (true) or not.
    pub classes: Vec<(u32, bool)>,
    /// The work tree now; and without the file that the verdict was read from, if that is inside it.
    pub tree: String,
    pub tree_without: Option<(String, String)>,
}

fn item_name(item: Option<u32>) -> String {
    item.map_or("summary".into(), |item| item.to_string())
}

/// Notes all that a PASS still lacks, and returns the items that count as code.
fn check_pass(
    ctx: &mut DecisionContext<'_>,
    round: &Round,
    outline: &Outline,
    classes: &[(u32, bool)],
    tree: &str,
) -> Vec<u32> {
    let (me, mut lacking, mut code) = (ctx.me(), Vec::new(), Vec::new());
    let reviewer = if round.workers.contains(&me) { &round.reviewer } else { &me };
    let run = |item: Option<u32>, kind: &str| {
        format!("daicho evidence run --token TOKEN --as {reviewer} --item {} --kind {kind} -- COMMAND", item_name(item))
    };
    if round.altered {
        let hint =
            format!("a reviewer changes nothing: put the files back, then: daicho playbook review {}", round.playbook);
        lacking.push(("a reviewer's command has changed the work under review".into(), hint));
    }
    if round.goal != outline.goal {
        lacking.push((
            "the goal or the subtasks have changed since the round was opened".into(),
            format!("daicho playbook review {}", round.playbook),
        ));
    }
    if round.tree.as_deref().is_some_and(|then| then != tree) {
        lacking.push((
            "the work tree has changed since the evidence was gathered".into(),
            "gather all evidence again".into(),
        ));
    }
    for item in (1..=round.items).map(Some).chain([None]) {
        let name = item.map_or("the goal's summary".into(), |item| format!("item {item}"));
        let own: Vec<_> = round.evidence.iter().filter(|evidence| evidence.by == me && evidence.item == item).collect();
        let has = |kind: &EvidenceKind| own.iter().any(|evidence| evidence.kind == Some(*kind));
        if let Some(failed) = own.iter().find(|evidence| !evidence.passed) {
            let hint =
                "doubt is FAIL: give that verdict, or if the command was at fault, run it again with the same `--kind`";
            lacking.push((format!("the evidence for {name} in event {} has failed", failed.seq), hint.into()));
        } else if own.is_empty() {
            lacking.push((format!("{name} has no evidence from {me} in this round"), run(item, "KIND")));
        }
        let Some(number) = item else { continue };
        let said = classes.iter().rfind(|(classed, _)| *classed == number).map(|(_, is_code)| *is_code);
        let shown = if CODE_KINDS.iter().any(has) {
            Some(true)
        } else {
            own.iter().any(|evidence| evidence.kind.is_some()).then_some(false)
        };
        match outline.coding_items.contains(&number).then_some(true).or(said).or(shown) {
            Some(true) => {
                code.push(number);
                let missing = CODE_KINDS.iter().filter(|kind| !has(kind));
                lacking.extend(missing.map(|kind| {
                    (format!("{name} is code work and has no `{kind}` evidence"), run(item, kind.as_str()))
                }));
            }
            None if !own.is_empty() => lacking.push((
                format!("{name} is not classed as code or not"),
                format!("add `--code {number}` or `--not-code {number}`"),
            )),
            _ => {}
        }
    }
    if outline.coding && code.is_empty() {
        lacking.push((
            "a subtask has `coding: true`, but no item has code evidence".into(),
            "class the items that it serves with `--code N`, and give each `syntax`, `run` and `edge` evidence".into(),
        ));
    }
    for (message, hint) in lacking {
        ctx.violation(Rule::IndependentReview, |rule| Violation::new(rule, message, hint));
    }
    code
}

/// The numbers of the failed items (none for the summary), and the subtasks to reopen.
fn read_objections(outline: &Outline, objections: &[Objection]) -> Decided<(Vec<u32>, Vec<String>)> {
    let needs = "a FAIL needs `--item`, `--reason`, `--related-subtask` and `--fix-hint` for each failed item";
    if objections.is_empty()
        || objections.iter().any(|it| {
            [&it.item, &it.reason, &it.related_subtask, &it.fix_hint].iter().any(|text| text.trim().is_empty())
        })
    {
        return Err(Rejection::invalid("incomplete_fail", "the verdict does not say what to mend", needs));
    }
    let (mut items, mut reopened) = (Vec::new(), Vec::new());
    for objection in objections {
        let typed = objection.item.trim();
        let by_text = || {
            outline
                .items
                .iter()
                .position(|text| crate::intake::essence(text) == crate::intake::essence(typed))
                .map(|index| index as u32 + 1)
        };
        match typed.parse().ok().filter(|number| (1..=outline.items.len() as u32).contains(number)).or_else(by_text) {
            Some(number) => items.push(number),
            None if typed == "summary" => {}
            None => {
                return Err(Rejection::invalid(
                    "unknown_item",
                    format!("{} has no item {typed:?}", outline.path),
                    "give its number, its text, or `summary`",
                ));
            }
        }
        for id in objection.related_subtask.split([',', ' ']).filter(|id| !id.is_empty()) {
            if outline.parts.iter().all(|(known, _)| known != id) {
                let known: Vec<&str> = outline.parts.iter().map(|(id, _)| id.as_str()).collect();
                return Err(Rejection::invalid(
                    "unknown_subtask",
                    format!("{} has no subtask {id:?}", outline.path),
                    format!("use one of {}", known.join(", ")),
                ));
            }
            reopened.extend((!reopened.iter().any(|known| known == id)).then(|| id.to_owned()));
        }
    }
    Ok((items, reopened))
}

fn send_back(ctx: &mut DecisionContext<'_>, round: &Round, outline: &Outline, objections: &[Objection]) {
    let playbook = &round.playbook;
    for objection in objections {
        for (subtask, executor) in
            outline.parts.iter().filter(|(id, _)| objection.related_subtask.split([',', ' ']).any(|named| named == id))
        {
            let known =
                executor.as_ref().and_then(|name| roster::find(&ctx.team, name).ok()).filter(|name| *name != ctx.me());
            let to = known.unwrap_or_else(|| ctx.team.first(Role::Lead));
            tell(
                ctx,
                &to,
                "subtask_reopened",
                "subtask-reopened",
                &[
                    ("subtask", subtask),
                    ("playbook", playbook),
                    ("reason", &objection.reason),
                    ("hint", &objection.fix_hint),
                ],
            );
        }
    }
    let failures = round.failures + 1;
    if failures >= ctx.team.review_rounds && Rule::RoundLimit.is_on(&ctx.team) {
        tell(
            ctx,
            &AgentId::operator(),
            "escalation",
            "playbook-round-limit",
            &[("playbook", playbook), ("rounds", &failures)],
        );
    }
}

pub fn judge(
    ctx: &mut DecisionContext<'_>,
    outline: &Outline,
    token: Option<&str>,
    judgement: Judgement,
) -> Decided<()> {
    let round = admit(ctx, token)?;
    if round.playbook != outline.path {
        return Err(refusal(
            Rule::IndependentReview,
            format!("that token is for {}", round.playbook),
            "use the token of this playbook's brief",
        ));
    }
    let Judgement { verdict, objections, classes, tree, tree_without } = judgement;
    classes.iter().try_for_each(|(item, _)| round.require_item(Some(*item)))?;
    let (tree, verdict_file) = match tree_without {
        Some((file, without)) if round.tree.as_ref() != Some(&tree) => (without, Some(file)),
        _ => (tree, None),
    };
    let (code_items, (failed_items, reopened)) = match verdict {
        Verdict::Ok if !objections.is_empty() => {
            return Err(Rejection::invalid("contradiction", "a PASS names a failed item", "doubt is FAIL"));
        }
        Verdict::Ok => (check_pass(ctx, &round, outline, &classes, &tree), Default::default()),
        Verdict::Revise => (Vec::new(), read_objections(outline, &objections)?),
    };
    let content = Content {
        comments: objections.iter().map(|it| format!("{}: {}", it.item, it.reason)).collect(),
        suggestions: objections.iter().map(|it| format!("{}: {}", it.related_subtask, it.fix_hint)).collect(),
        ..Content::NONE
    };
    let shared_host = round
        .workers
        .iter()
        .any(|worker| ctx.team.host_of(worker).is_some_and(|host| host.name == *ctx.actor.process()));
    let (playbook, goal) = (round.playbook.clone(), outline.goal.clone());
    let fact = Fact::PlaybookJudged {
        playbook,
        round: round.number,
        verdict,
        shared_host,
        code_items,
        failed_items,
        reopened,
        goal,
        tree,
        verdict_file,
    };
    ctx.emit(fact, content);
    if verdict == Verdict::Revise {
        send_back(ctx, &round, outline, &objections);
    } else if ctx.team.host_of(&round.opened.by).is_some_and(|host| host.name != *ctx.actor.process()) {
        tell(ctx, &round.opened.by, "playbook_passed", "playbook-passed", &[("playbook", &round.playbook)]);
    }
    Ok(())
}
