//! Values of an envelope that are stored in its content, where a redaction can reach them: settings that can hold a
//! secret, and digests of texts, against which a guess could be tested.

use serde::Deserialize;
use serde_json::{Map, Value};

/// The key in `content` that maps the JSON pointer of each such value to the value.
pub(crate) const KEY: &str = "withheld";
/// Stands in the hashed body for each. Run as a command it fails, and it equals no digest.
pub(crate) const PLACEHOLDER: &str = "(withheld)";

/// What a digest was made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Digested {
    /// The arguments of the event's command.
    Arguments,
    /// The event's own text, or the file that it was read from.
    Document,
    /// A playbook or its work tree, which the journal does not hold.
    Work,
}

const DIGESTS: [(&str, Digested); 6] = [
    ("/args", Digested::Arguments),
    ("/data/digest", Digested::Document),
    ("/data/token", Digested::Document),
    ("/data/goal", Digested::Work),
    ("/data/tree", Digested::Work),
    ("/data/tree_before", Digested::Work),
];

/// `*` is any key.
const SETTINGS: [&str; 4] = [
    "/data/team/settings/clis/*/*",
    "/data/team/settings/code/checks/*",
    "/data/team/settings/code/setup",
    "/data/team/settings/notifier/alert_command",
];

/// In other kinds, `tree` is the id of a git object.
const WITH_WORK_DIGESTS: [&str; 3] = ["playbook.submitted", "evidence.recorded", "playbook.judged"];

/// `None` for a setting.
pub(crate) fn digested(pointer: &str) -> Option<Digested> {
    DIGESTS.iter().find(|(known, _)| *known == pointer).map(|(_, digested)| *digested)
}

fn pointers(body: &Value, pattern: &str) -> Vec<String> {
    let Some((parent, rest)) = pattern.split_once("/*") else { return vec![pattern.into()] };
    let children = body.pointer(parent).and_then(Value::as_object).into_iter().flatten();
    let below = |(key, child): (&String, &Value)| {
        let key = key.replace('~', "~0").replace('/', "~1");
        pointers(child, rest).into_iter().map(move |rest| format!("{parent}/{key}{rest}"))
    };
    children.flat_map(below).collect()
}

/// Takes the values out of the body of an event of this kind.
pub(crate) fn take(kind: &str, body: &mut Value) -> Map<String, Value> {
    let digests = DIGESTS.iter().filter(|(_, of)| *of != Digested::Work || WITH_WORK_DIGESTS.contains(&kind));
    let patterns = digests.map(|(pointer, _)| *pointer).chain(SETTINGS);
    let found: Vec<String> = patterns.flat_map(|pattern| pointers(body, pattern)).collect();
    let take = |pointer: String| {
        let value = body.pointer_mut(&pointer).filter(|value| !value.is_null() && **value != "")?;
        Some((pointer, std::mem::replace(value, PLACEHOLDER.into())))
    };
    found.into_iter().filter_map(take).collect()
}

/// What the chain hashes of a configuration.
pub fn hashed_part(team: &crate::Team) -> Value {
    let mut body = serde_json::json!({"data": {"team": team}});
    take("team.configured", &mut body);
    body["data"]["team"].take()
}

#[derive(Deserialize)]
struct Holder {
    #[serde(default)]
    withheld: Map<String, Value>,
}

pub(crate) fn of(content: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(content).map(|holder: Holder| holder.withheld)
}

/// The body with the values put back. Content can fill only the places that the hashed body leaves open.
pub(crate) fn put_back(body: &str, content: &str) -> serde_json::Result<String> {
    let mut body: Value = serde_json::from_str(body)?;
    for (pointer, value) in of(content)? {
        if let Some(place) = body.pointer_mut(&pointer).filter(|place| **place == PLACEHOLDER) {
            *place = value;
        }
    }
    Ok(body.to_string())
}
