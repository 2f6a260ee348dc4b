//! The few-shot bank: good results kept as examples, a bounded number for each domain.

use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, Fact, Seq};
use serde::{Deserialize, Serialize};

const DEFAULT_DOMAIN: &str = "general";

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

pub(super) fn spelled(text: &str, keeps: fn(&char) -> bool) -> String {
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
