//! The verdict on a playbook. A FAIL has to say what to fix; what a PASS needs is in the rule table.

use super::playbook_rounds::Outline;
use crate::kernel::action::Action;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::state::State;
use crate::kernel::text::essence;
use crate::kernel::transition::Circumstance;
use crate::kernel::violation::{Rule, Violation};
use crate::review::checks::{self, CODE_KINDS, Check, Checks};
use crate::review::independence::Workers;
use crate::review::playbooks;
use daicho_journal::{Content, EvidenceKind, Fact, Seq, Verdict};

/// Why one item fails.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Objection {
    /// A number, a label such as `item 2`, `summary`, or the item's text.
    pub item: String,
    pub reason: String,
    pub related_subtask: String,
    pub fix_hint: String,
}

impl Objection {
    fn subtasks(&self) -> impl Iterator<Item = &str> {
        self.related_subtask.split(|c: char| c.is_whitespace() || ",、，".contains(c)).filter(|id| !id.is_empty())
    }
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

/// The items that count as code work, and what the rules have to know of the others.
fn classify(
    ctx: &DecisionContext<'_>,
    checks: &Checks,
    outline: &Outline,
    classes: &[(u32, bool)],
) -> (Vec<u32>, Vec<Circumstance>) {
    let (mut code, mut circumstances) =
        (Vec::new(), Vec::from_iter(outline.coding.then_some(Circumstance::CodeSubtask)));
    for item in 1..=outline.items.len() as u32 {
        let own = checks.passed.iter().filter(|check| check.by == ctx.actor.name && check.item == Some(item));
        let kinds: Vec<EvidenceKind> = own.filter_map(|check| check.kind).collect();
        let said = classes.iter().rfind(|(classed, _)| *classed == item).map(|(_, is_code)| *is_code);
        let shown = (!kinds.is_empty()).then(|| kinds.iter().any(|kind| CODE_KINDS.contains(kind)));
        match outline.coding_items.contains(&item).then_some(true).or(said).or(shown) {
            Some(true) => code.push(item),
            Some(false) => {}
            None => circumstances.push(Circumstance::UnclassedItem(item)),
        }
    }
    (code, circumstances)
}

/// The number in a label such as `done_when 項目２` or `#2`. `done_when[1]` has none, as it may count from 0.
fn label_number(label: &str) -> Option<u32> {
    let narrow =
        |c: char| char::from_u32(u32::from(c).wrapping_sub(0xfee0)).filter(char::is_ascii_graphic).unwrap_or(c);
    let label: String = label.chars().map(narrow).collect::<String>().to_lowercase();
    let words = ["goal", "done_when", "done when", "item", "項目", "no", "#", ".", "(", ")"];
    words.iter().fold(label, |label, word| label.replace(word, " ")).trim().parse().ok()
}

/// The item that `typed` names by its number, its text or a label. A text after the label must not be another item's.
fn item_number(items: &[String], typed: &str) -> Option<u32> {
    let exists = |number: &u32| (1..=items.len() as u32).contains(number);
    let by_text =
        |typed: &str| items.iter().zip(1..).find(|(text, _)| essence(text) == essence(typed)).map(|(_, number)| number);
    let (label, text) = typed.split_once([':', '：']).unwrap_or((typed, ""));
    let by_label =
        || label_number(label).filter(|number| exists(number) && by_text(text).is_none_or(|other| other == *number));
    typed.parse().ok().filter(exists).or_else(|| by_text(typed)).or_else(by_label)
}

/// The numbers of the failed items (none for the summary), and the subtasks to reopen.
fn read_objections(outline: &Outline, objections: &[Objection]) -> Decided<(Vec<u32>, Vec<String>)> {
    let needs = "a FAIL needs `--item`, `--reason`, `--related-subtask` and `--fix-hint` for each failed item";
    if objections.is_empty()
        || objections.iter().any(|it| {
            [&it.item, &it.reason, &it.related_subtask, &it.fix_hint].iter().any(|text| text.trim().is_empty())
        })
    {
        return Err(Rejection::invalid(ErrorCode::IncompleteFail, "the verdict does not say what to fix", needs));
    }
    let (mut items, mut reopened) = (Vec::new(), Vec::new());
    for objection in objections {
        let typed = objection.item.trim();
        match item_number(&outline.items, typed) {
            Some(number) => items.push(number),
            None if matches!(essence(typed).to_lowercase().as_str(), "summary" | "goalsummary") => {}
            None => {
                return Err(Rejection::invalid(
                    ErrorCode::UnknownItem,
                    format!("{} has no item {typed:?}", outline.path),
                    "give its number, its text, or `summary`",
                ));
            }
        }
        for id in objection.subtasks() {
            if outline.parts.iter().all(|(known, _)| known != id) {
                let known: Vec<&str> = outline.parts.iter().map(|(id, _)| id.as_str()).collect();
                return Err(Rejection::invalid(
                    ErrorCode::UnknownSubtask,
                    format!("{} has no subtask {id:?}", outline.path),
                    format!("use one of {}", known.join(", ")),
                ));
            }
            reopened.extend((!reopened.iter().any(|known| known == id)).then(|| id.to_owned()));
        }
    }
    Ok((items, reopened))
}

/// Each subtask that an objection sends back.
fn reopenings(outline: &Outline, objection: &Objection) -> Vec<Circumstance> {
    let named = outline.parts.iter().filter(|(id, _)| objection.subtasks().any(|named| named == id));
    let reopening = |(subtask, executor): &(String, Option<String>)| Circumstance::Reopened {
        subtask: subtask.clone(),
        executor: executor.clone(),
        reason: objection.reason.clone(),
        fix: objection.fix_hint.clone(),
    };
    named.map(reopening).collect()
}

/// The objections, and the failed evidence that was set aside, with the reason for each.
fn remarks(state: &State<'_>, objections: &[Objection], checks: &Checks) -> Content {
    let waiver = |(check, waiver): &(Check, Seq)| {
        let [command, reason] = [check.seq, *waiver].map(|seq| state.content(seq).text.unwrap_or_default());
        format!(
            "{}: `{command}` failed in event {} and was replaced: {reason}",
            checks::item_name(check.item),
            check.seq
        )
    };
    Content {
        comments: objections
            .iter()
            .map(|it| format!("{}: {}", it.item, it.reason))
            .chain(checks.waived.iter().map(waiver))
            .collect(),
        suggestions: objections.iter().map(|it| format!("{}: {}", it.related_subtask, it.fix_hint)).collect(),
        ..Content::NONE
    }
}

pub fn judge_playbook(
    ctx: &mut DecisionContext<'_>,
    outline: &Outline,
    token: Option<&str>,
    judgement: Judgement,
) -> Decided<()> {
    let (playbook, round) = playbooks::by_token(&ctx.state, token)?;
    if playbook.path != outline.path {
        let message = format!("that token is for {}", playbook.path);
        let review = Action::ReviewPlaybook(outline.path.clone());
        let hint =
            format!("use the token of this playbook's brief. If it was renamed, open a new round with: {review}");
        return Err(Violation::new(Rule::IndependentReview, message, hint).into());
    }
    let Judgement { verdict, objections, classes, tree, tree_without } = judgement;
    classes.iter().try_for_each(|(item, _)| playbook.require_item(Some(*item)))?;
    let checks = checks::of(&ctx.state, &round.subject);
    let (tree, verdict_file) = match tree_without {
        Some((file, without)) if checks.tree.as_ref() != Some(&tree) => (without, Some(file)),
        _ => (tree, None),
    };
    let ((code_items, circumstances), (failed_items, reopened)) = match verdict {
        Verdict::Ok if !objections.is_empty() => {
            return Err(Rejection::invalid(
                ErrorCode::Contradiction,
                "a PASS names a failed item",
                "give a FAIL instead",
            ));
        }
        Verdict::Ok => (classify(ctx, &checks, outline, &classes), Default::default()),
        Verdict::Revise => {
            let reopenings = objections.iter().flat_map(|objection| reopenings(outline, objection)).collect();
            ((Vec::new(), reopenings), read_objections(outline, &objections)?)
        }
    };
    let fact = Fact::PlaybookJudged {
        playbook: playbook.path,
        round: round.number,
        verdict,
        shared_host: Workers::of(&ctx.state, &ctx.team, &round.subject).ran_in(ctx.actor.process()),
        code_items,
        failed_items,
        reopened,
        goal: outline.goal.clone(),
        tree,
        verdict_file,
    };
    let content = remarks(&ctx.state, &objections, &checks);
    ctx.emit_under(&circumstances, fact, content);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::item_number;

    #[test]
    fn an_item_is_named_by_its_number_its_text_or_a_label() {
        let items = ["one".to_owned(), "two".to_owned()];
        for typed in
            ["2", "two", "done_when 項目2", "Item 2", "#2", "２", "項目\u{3000}２", "No. 2", "done_when #2: two"]
        {
            assert_eq!(item_number(&items, typed), Some(2), "{typed}");
        }
        for typed in ["item 3", "item 0", "done_when[1]", "item 2: one", "p1.2", "item 1 2", "phase 2"] {
            assert_eq!(item_number(&items, typed), None, "{typed}");
        }
    }
}
