//! The one line that a command prints: what happened, and whose turn it is.

use super::context::Caller;
use super::views;
use crate::output::{sentences, terminal};
use daicho_journal::{Event, Fact};
use daicho_projections::obligations::{self, Obligation};
use daicho_replay::Receipt;
use serde_json::{Value, json};

/// The obligations that these events gave rise to.
fn turns(seat: &Caller, events: &[Event]) -> Vec<Obligation> {
    let mut owed = seat.workspace.engine.read(|state, _| obligations::all(state, &seat.team)).unwrap_or_default();
    owed.retain(|owed| events.iter().any(|event| event.seq == owed.since.seq));
    owed
}

/// What a command's own event does not say, and its caller should know.
fn consequence(event: &Event) -> Option<String> {
    match &event.fact {
        Fact::ReviewRequested { review, reviewer, .. } if !event.actor.name.is_system() => {
            Some(format!("{review} goes to {reviewer}"))
        }
        Fact::TaskAssigned { assignee, .. } => Some(format!("assigned to {assignee}")),
        Fact::TaskDeferred { task } => Some(format!("{task} waits for its prerequisites")),
        Fact::TaskCompleted { task } => Some(format!("{task} is done")),
        Fact::ReviewEscalated { .. } => Some("the round limit is reached".into()),
        _ => None,
    }
}

/// Whether the command left a task or a review waiting behind another.
fn waits_in_line(events: &[Event]) -> bool {
    let has = |test: &dyn Fn(&Fact) -> bool| events.iter().any(|event| test(&event.fact));
    events.iter().any(|event| match &event.fact {
        Fact::TaskAssigned { task: id, .. } | Fact::TaskClaimed { task: id } => {
            !has(&|fact| matches!(fact, Fact::TaskReleased { task } | Fact::TaskDeferred { task } if task == id))
        }
        Fact::ReviewRequested { review: id, .. } => {
            !has(&|fact| matches!(fact, Fact::ReviewStarted { review, .. } | Fact::VerdictGiven { review, .. } if review == id))
        }
        _ => false,
    })
}

pub fn describe(seat: &Caller, receipt: &Receipt) -> (String, Value) {
    let events = &receipt.events;
    let (mut json, mut warnings) = (json!({}), Vec::new());
    for event in events {
        if let Fact::RuleWarned { rule, .. } = &event.fact {
            terminal::remark(&format!("warning ({rule}): {}", event.content.headline()));
            warnings.push(json!({"rule": rule, "message": event.content.text}));
        }
    }
    json["warnings"] = warnings.into();
    let own = |event: &&Event| !event.actor.name.is_system() && !matches!(event.fact, Fact::RuleWarned { .. });
    // A redo first ends the attempt that it replaces.
    let created = events.iter().find(|event| matches!(event.fact, Fact::TaskCreated { .. }));
    let Some(main) = created.or_else(|| events.iter().find(own)) else {
        json["next"] = json!([]);
        return ("nothing to do: it is so already".into(), json);
    };
    json["seq"] = json!(main.seq);
    let review = events.iter().find(|event| matches!(event.fact, Fact::ReviewRequested { .. }));
    for event in review.into_iter().chain([main]) {
        let data = &json!(event.fact)[event.fact.kind()];
        for key in ["run", "plan", "review", "task", "id", "warning", "playbook"]
            .into_iter()
            .filter(|key| data[key].is_string())
        {
            json[key] = data[key].clone();
        }
    }
    let is_verdict = matches!(main.fact, Fact::VerdictGiven { .. });
    let names =
        if is_verdict { ["review"].as_slice() } else { &["id", "warning", "playbook", "task", "review", "run"] };
    json["id"] = names.iter().map(|key| json[key].clone()).find(Value::is_string).unwrap_or_default();
    let mut parts = vec![sentences::deed(main)];
    if let Fact::MessageSent { to, .. } = &main.fact {
        // Nothing else can follow from a message, and this is the command that must be fastest.
        let command =
            if seat.team.agent(to).is_some() { "daicho inbox".into() } else { format!("daicho inbox --as {to}") };
        parts.push(format!("{to}'s turn: {command}"));
        json["next"] = json!([{"agent": to, "duty": "read", "command": command}]);
    } else {
        let owed = turns(seat, events);
        parts.extend(events.iter().filter(|event| event.seq != main.seq).filter_map(consequence));
        parts.extend(waits_in_line(events).then(|| "it waits in line".into()));
        let whose =
            |owed: &Obligation| if owed.agent == seat.actor.name { "your".into() } else { format!("{}'s", owed.agent) };
        parts.extend(owed.iter().map(|owed| format!("{} turn: {}", whose(owed), owed.command)));
        json["next"] = owed.iter().map(views::obligation).collect();
    }
    if receipt.repeated {
        terminal::remark("note: this key was used before, so nothing was appended");
    }
    (parts.join("; "), json)
}
