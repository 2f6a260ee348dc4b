//! The prompts of the decomposer, a worker and the aggregator: a template, and the values of its `{PLACEHOLDERS}`.

use super::{File, WORK, persona, result_path};
use crate::Result;
use crate::dialects::words;
use crate::dialects::yaml::{self, Node};
use crate::sync::Snapshot;
use daicho_journal::unknown_word;
use daicho_journal::{Decimal, RunId, Team, Timestamp};
use daicho_projections::personas::grades::Figures;
use daicho_projections::personas::{self, Persona, choice, examples};
use daicho_projections::work::tasks::Task;
use daicho_projections::work::{criteria, placement};
use daicho_projections::{Phrases, State, Zone};
use serde::{Deserialize, Serialize};
use std::path::Path;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// A prompt lists the latest anti-patterns and few-shots up to this many of each, whatever the settings keep.
const MOST_LISTED: usize = 50;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Template {
    Decomposer,
    Worker,
    Aggregator,
}

impl Template {
    /// The team's own text, if it has one.
    pub fn own(self, root: &Path) -> Result<Option<String>> {
        let name = if self == Template::Worker { "worker_base" } else { self.into_str() };
        Ok(Snapshot::of(&root.join(format!("templates/{name}.md")))?.map(|seen| yaml::text(&seen.bytes)))
    }
}

fn domains(persona: &Persona) -> String {
    let listed = persona.profile.domains.iter().map(|domain| format!("{} ({})", domain.name, domain.proficiency));
    listed.collect::<Vec<_>>().join(", ")
}

pub struct Values<'a> {
    state: &'a State<'a>,
    team: &'a Team,
    root: &'a Path,
    pairs: Vec<(&'static str, String)>,
}

impl<'a> Values<'a> {
    fn path(&self, file: impl ToString) -> String {
        self.root.join(file.to_string()).display().to_string()
    }

    pub fn of_run(state: &'a State<'a>, team: &'a Team, root: &'a Path, run: &RunId, now: Timestamp) -> Values<'a> {
        let mut values = Values { state, team, root, pairs: Vec::new() };
        let line = |persona: &Persona| {
            let fitness = persona.profile.fitness.map_or(choice::UNTRIED, Decimal::get);
            let (id, name, trust) = (&persona.id, persona.name(state), persona.profile.trust);
            let path = values.path(File::Persona(id.clone()));
            format!("- {id} ({name}): {}; fitness {fitness}; trust {trust}; {path}", domains(persona))
        };
        values.pairs = vec![
            ("CMD_ID", run.to_string()),
            ("TIMESTAMP", words::stamp(now, &Zone::of(team))),
            ("REQUEST_PATH", values.path(File::Request(run.clone()))),
            ("PLAN_PATH", values.path(File::Plan(run.clone()))),
            ("REPORT_PATH", values.path(File::Report(run.clone()))),
            ("RESULTS_DIR", values.path(format!("{WORK}/{run}/results"))),
            ("PERSONA_LIST", personas::all(state).iter().map(line).collect::<Vec<_>>().join("\n")),
            ("FIGURES", super::figures(team, run, now, &Figures::of(state, run))),
        ];
        values
    }

    pub fn with_work(mut self, task: &Task, persona: &Persona) -> Values<'a> {
        let state = self.state;
        let document =
            yaml::parse(&persona::document(state, self.team, persona)).documents.pop().unwrap_or_else(Node::null);
        let root = document.get("persona").unwrap_or(&document);
        let word = |group: &str, key: &str, usual: &str| {
            root.get(group).and_then(|group| group.first_prose(&[key])).unwrap_or(usual.into()).trim().to_owned()
        };
        let planned = placement::get(state, &task.id).and_then(|placed| placed.domain);
        let domain = planned.or(persona.profile.domains.first().map(|domain| domain.name.clone()));
        let bank = examples::bank_of(domain.as_deref());
        let shots =
            examples::in_bank(state, &bank).into_iter().rev().map(|name| self.path(File::Example(bank.clone(), name)));
        let or_none = |lines: Vec<String>| if lines.is_empty() { "なし".into() } else { lines.join("\n") };
        let mut patterns = persona.anti_patterns(state);
        let described = state.content(task.described);
        let accepted: String = criteria::of(&described).iter().map(|text| format!("\n- [ ] {text}")).collect();
        let pairs = [
            ("PERSONA_ID", persona.id.to_string()),
            ("PERSONA_PATH", self.path(File::Persona(persona.id.clone()))),
            ("PERSONA_NAME", persona.name(state)),
            ("PERSONA_ARCHETYPE", word("identity", "archetype", "generalist")),
            ("PERSONA_SPEECH_STYLE", word("identity", "speech_style", "plain")),
            ("PERSONA_DOMAINS", domains(persona)),
            ("BEHAVIOR_RISK_TOLERANCE", persona.profile.risk_tolerance.to_string()),
            ("BEHAVIOR_DETAIL_ORIENTATION", word("behavior", "detail_orientation", "0.5")),
            ("BEHAVIOR_SPEED_VS_QUALITY", word("behavior", "speed_vs_quality", "0.3")),
            ("ANTI_PATTERNS", or_none(patterns.split_off(patterns.len().saturating_sub(MOST_LISTED)))),
            ("FEW_SHOT_PATHS", or_none(shots.take(MOST_LISTED).collect())),
            ("SUBTASK_ID", task.id.name().into()),
            ("TASK_DESCRIPTION", described.text.unwrap_or_default() + &accepted),
            ("OUTPUT_PATH", self.path(result_path(self.team, task))),
            ("DOMAIN", domain.unwrap_or(bank)),
        ];
        self.pairs.extend(pairs);
        self
    }

    /// A value that looks like a placeholder stays as it is.
    pub fn fill(&self, template: &str) -> String {
        let values: Vec<(&str, &dyn std::fmt::Display)> =
            self.pairs.iter().map(|(name, value)| (*name, value as _)).collect();
        Phrases::fill(template, &values)
    }
}
