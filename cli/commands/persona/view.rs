//! A persona, as `persona list` and `persona show` give it.

use crate::app::view::View;
use crate::output::terminal::{brief, fitness_text, headed_table, list};
use daicho_adapters::dialects::tanebi;
use daicho_adapters::sys::text;
use daicho_journal::{AgentId, Decimal, Expertise, RunId, Team};
use daicho_projections::State;
use daicho_projections::personas::Persona;
use serde::Serialize;

#[derive(Serialize)]
pub struct PersonaView {
    id: AgentId,
    name: String,
    fitness: Option<f64>,
    trust: u8,
    total_tasks: u32,
    success_rate: f64,
    risk_tolerance: f64,
    domains: Vec<DomainView>,
    anti_patterns: Vec<String>,
    last_run: Option<RunId>,
}

#[derive(Serialize)]
struct DomainView {
    name: String,
    proficiency: f64,
    task_count: u32,
}

impl PersonaView {
    pub fn of(state: &State<'_>, persona: &Persona) -> PersonaView {
        let profile = &persona.profile;
        let domain = |it: &Expertise| DomainView {
            name: it.name.clone(),
            proficiency: it.proficiency.get(),
            task_count: it.task_count,
        };
        let success_rate = f64::from(profile.successes) / f64::from(profile.total_tasks.max(1));
        PersonaView {
            id: persona.id.clone(),
            name: persona.name(state),
            fitness: profile.fitness.map(Decimal::get),
            trust: profile.trust,
            total_tasks: profile.total_tasks,
            success_rate: Decimal::rounded(success_rate, 3).get(),
            risk_tolerance: profile.risk_tolerance.get(),
            domains: profile.domains.iter().map(domain).collect(),
            anti_patterns: persona.anti_patterns(state),
            last_run: profile.last_run.clone(),
        }
    }
}

impl View for Vec<PersonaView> {
    fn text(&self) -> String {
        if self.is_empty() {
            return "no personas; add one: daicho persona add generalist_v1".into();
        }
        let row = |it: &PersonaView| {
            [
                it.id.to_string(),
                fitness_text(it.fitness),
                it.trust.to_string(),
                it.total_tasks.to_string(),
                brief(&it.name, 30),
                brief(&list(it.domains.iter().map(|domain| &domain.name)), 60),
            ]
        };
        headed_table(["PERSONA", "FITNESS", "TRUST", "TASKS", "NAME", "DOMAINS"], self.iter().map(row))
    }
}

/// Its text is the persona's file.
#[derive(Serialize)]
pub struct PersonaFileView {
    #[serde(flatten)]
    persona: PersonaView,
    #[serde(skip)]
    file: Vec<u8>,
}

impl PersonaFileView {
    pub fn of(state: &State<'_>, team: &Team, persona: &Persona) -> PersonaFileView {
        PersonaFileView { persona: PersonaView::of(state, persona), file: tanebi::document(state, team, persona) }
    }
}

impl View for PersonaFileView {
    fn text(&self) -> String {
        text::decode_lossy(&self.file).trim_end().into()
    }
}
