//! The landings that added a commit to a branch, and whether each was earned.

use crate::engine::sources::Backing;
use crate::{Engine, Query, Result};
use daicho_journal::{Access, Actor, Event, Fact, GitId, Seq, TaskId, Transaction};
use daicho_projections::code::changes;
use daicho_projections::team::roster;
use daicho_projections::work::tasks;
use daicho_projections::{State, rules};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Landed {
    pub task: TaskId,
    pub branch: String,
    pub commit: GitId,
    pub parent_tree: GitId,
    pub tree: GitId,
    pub patch: Option<GitId>,
    /// Why it should not have landed. Only [`Engine::judged_landings`] looks for that.
    pub faults: Vec<String>,
}

/// Pairs each `landing.started` with the event that completes it.
#[derive(Default)]
struct Collector {
    started: BTreeMap<Seq, Landed>,
    completed: Vec<Landed>,
}

impl Collector {
    fn note(&mut self, event: &Event, faults: Vec<String>) {
        match event.fact.clone() {
            Fact::LandingStarted { task, branch, commit: Some(commit), parent_tree, tree, patch, .. } => {
                self.started.insert(event.seq, Landed { task, branch, commit, parent_tree, tree, patch, faults });
            }
            Fact::ChangeLanded { landing, .. } => {
                let Some(mut landed) = self.started.remove(&landing) else { return };
                landed.faults.extend(faults);
                self.completed.push(landed);
            }
            _ => {}
        }
    }
}

/// What is wrong with a step of a landing, given the state before it.
fn faults(state: &State<'_>, event: &Event) -> Vec<String> {
    let (Fact::LandingStarted { task, .. } | Fact::ChangeLanded { task, .. }) = &event.fact else { return Vec::new() };
    let Some(task) = tasks::get(state, task) else { return vec![format!("there was no task {task}")] };
    // Judged as daicho's own step, as the rules let an import pass.
    let own = Event { actor: Actor::system(), source: None, ..event.clone() };
    let refusals = rules::refusals(state, &roster::team(state), &own);
    let mut found: Vec<String> = refusals.into_iter().map(|violation| violation.message).collect();
    if !event.actor.name.is_system() {
        found.push(format!("{} recorded it, and not daicho", event.actor.name));
    }
    // With nothing to merge, what lands is the very tree that was approved.
    if let Fact::LandingStarted { parent_tree, tree, .. } = &event.fact
        && changes::get(state, &task.id)
            .current(&task)
            .is_some_and(|it| it.base_tree == *parent_tree && it.tree != *tree)
    {
        found.push("its tree is not the one that was approved".into());
    }
    found
}

impl Engine {
    /// In the order in which they landed.
    pub fn landings(&self) -> Result<Vec<Landed>> {
        let mut found = Collector::default();
        let query = Query { kinds: vec!["landing.started".into(), "change.landed".into()], ..Query::default() };
        self.search(&query, |record| {
            found.note(&record.event()?, Vec::new());
            Ok(())
        })?;
        Ok(found.completed)
    }

    /// The same from a verified chain, each judged again by the rules and the state of its time.
    pub fn judged_landings(&self) -> Result<Vec<Landed>> {
        let head = self.verify(None)?.head.seq;
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let mut found = Collector::default();
        Backing::scratch(self.store()).fold_showing(None, head, |state, _, event| {
            found.note(event, faults(state, event));
            Ok(())
        })?;
        Ok(found.completed)
    }
}
