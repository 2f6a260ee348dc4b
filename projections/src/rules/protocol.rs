//! Rules on who writes to whom, and on declarations.

use crate::kernel::state::Counter;
use crate::kernel::text::essence;
use crate::kernel::transition::Transition;
use crate::kernel::violation::Violation;
use crate::work::handoffs::Declaration;
use crate::work::tasks;
use daicho_journal::{Fact, TaskId, TaskName};

pub(super) fn routing(t: &Transition<'_>) -> Vec<Violation> {
    let (Fact::MessageSent { to, .. } | Fact::HandoffMade { to, .. } | Fact::QuestionAsked { to, .. }) = t.fact()
    else {
        return Vec::new();
    };
    let (Some(sender), Some(recipient)) = (t.team.host_of(t.me()), t.team.host_of(to)) else { return Vec::new() };
    let Some(allowed) = &sender.may_message else { return Vec::new() };
    let names = [to.as_str(), recipient.name.as_str(), recipient.role.as_str()];
    if recipient.name == sender.name || allowed.iter().any(|entry| names.contains(&entry.as_str())) {
        return Vec::new();
    }
    let hint = format!("write to one of: {}", [allowed.as_slice(), &["operator".into()]].concat().join(", "));
    vec![Violation::of(format!("{} may not message {to}", sender.name), hint)]
}

pub(super) fn declaration_is_own(t: &Transition<'_>) -> Vec<Violation> {
    let (declaration, task) = match t.fact() {
        Fact::DeclarationMade { team, role, task, action } => {
            let own = Declaration::of(t.me(), task.as_ref(), action);
            (Some(Declaration { team: team.clone(), role: role.clone(), ..own }), task.as_ref())
        }
        Fact::HandoffMade { task, .. } => (t.event.content.text.as_deref().and_then(Declaration::parse), Some(task)),
        _ => (None, None),
    };
    let violation = declaration.and_then(|declaration| {
        let message = declaration.contradiction(t.me(), task.map(TaskId::name))?;
        let hint = format!("the right one is: {}", Declaration::of(t.me(), task, &declaration.action));
        Some(Violation { task: task.cloned(), ..Violation::of(message, hint) })
    });
    Vec::from_iter(violation)
}

/// The spoken line names a task by its title, as an id alone tells the listener nothing.
pub(super) fn title_is_no_id(t: &Transition<'_>) -> Vec<Violation> {
    let is_id = |title: &&str| {
        let series = Counter::series(title);
        let own = t.team.task_ids.as_ref().map_or("T".into(), |pattern| pattern.replace("{n}", ""));
        let is_numbered = series.len() < title.len()
            && (essence(series).eq_ignore_ascii_case(&essence(&own)) || series.ends_with(['-', '_']));
        title.parse::<TaskName>().is_ok() && (is_numbered || !tasks::named(t.state, title).is_empty())
    };
    let title = t.event.content.title.as_deref().map(str::trim).filter(is_id);
    Vec::from_iter(title.map(|id| {
        Violation::of(format!("the title {id} is only an id, and does not describe the work"), "say what the task is")
    }))
}
