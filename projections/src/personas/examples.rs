//! The few-shot bank: good results kept as examples, a bounded number for each domain.

use super::grades::{Graded, TASK_TYPE};
use crate::slots::{self, Shelf, Slot};
use crate::state::Stored;
use crate::{DecisionContext, State};
use daicho_journal::{Content, Event, Fact, Seq};
use serde::{Deserialize, Serialize};

pub const DEFAULT_DOMAIN: &str = "general";
/// In bytes. It keeps a whole path within what a file system allows for one name.
const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Example {
    pub domain: String,
    pub name: String,
    /// The event that added it; `None` once it has been dropped.
    pub added: Option<Seq>,
}

impl Stored for Example {
    const TABLE: &str = "example";
}

/// A domain's examples, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Bank(Vec<String>);

impl Stored for Bank {
    const TABLE: &str = "bank";
}

fn spelled(text: &str, keeps: fn(&char) -> bool) -> String {
    let mut name: String = text.chars().map(|c| if keeps(&c) || c == '-' { c } else { '_' }).collect();
    name.truncate(name.floor_char_boundary(LONGEST_NAME));
    name
}

/// The bank that a domain's examples go to. Its name is safe as a folder's.
pub fn bank_of(domain: Option<&str>) -> String {
    spelled(domain.filter(|domain| !domain.is_empty()).unwrap_or(DEFAULT_DOMAIN), |c| c.is_alphanumeric())
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    let (domain, name, added, keeps_place) = match &event.fact {
        Fact::ExampleAdded { domain, name, task, .. } => (domain, name, Some(event.seq), task.is_none()),
        Fact::ExampleDropped { domain, name } => (domain, name, None, false),
        _ => return,
    };
    state.upsert(domain, |Bank(names)| {
        names.retain(|other| keeps_place || other != name);
        names.extend((added.is_some() && !names.contains(name)).then(|| name.clone()));
    });
    let id = format!("{domain}/{name}");
    state.put(&id, &Example { domain: domain.clone(), name: name.clone(), added });
    slots::touch(state, event, Slot::Item(Shelf::Example, id));
}

pub fn get(state: &State<'_>, domain: &str, name: &str) -> Option<Example> {
    state.get(format_args!("{domain}/{name}"))
}

/// Every example that there has been.
pub fn all(state: &State<'_>) -> Vec<Example> {
    state.scan("")
}

/// The names of a bank's examples, oldest first.
pub fn in_bank(state: &State<'_>, bank: &str) -> Vec<String> {
    state.get::<Bank>(bank).unwrap_or_default().0
}

/// Keeps a result as an example, and drops the oldest of its domain beyond `limit`.
pub(super) fn keep(ctx: &mut DecisionContext<'_>, graded: &Graded, quality: daicho_journal::Quality, limit: u32) {
    let (content, domain) = (ctx.state.content(graded.result), bank_of(graded.domain.as_deref()));
    let kind = spelled(content.field(TASK_TYPE).unwrap_or(graded.task.name()), char::is_ascii_alphanumeric);
    let fact = Fact::ExampleAdded {
        domain: domain.clone(),
        name: format!("{}_{kind}", graded.task.run()),
        task: Some(graded.task.clone()),
        persona: Some(graded.persona.clone()),
        result: Some(graded.result),
        quality: Some(quality),
    };
    ctx.emit_as_system(fact);
    let names = in_bank(&ctx.state, &domain);
    for name in &names[..names.len().saturating_sub(limit as usize)] {
        ctx.emit_as_system(Fact::ExampleDropped { domain: domain.clone(), name: name.clone() });
    }
}

/// Notes an example that someone wrote or edited. Its text is the capture that is being taken in.
pub(crate) fn note_written(ctx: &mut DecisionContext<'_>, domain: String, name: String) {
    ctx.emit(
        Fact::ExampleAdded { domain, name, task: None, persona: None, result: None, quality: None },
        Content::NONE,
    );
}
