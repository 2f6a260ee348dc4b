//! Which persona gets a piece of work, and why.

use super::{registry, trust};
use crate::kernel::state::State;
use crate::work::placement::{self, Placement};
use crate::work::tasks::Task;
use daicho_journal::{AgentId, Decimal, PersonaProfile, Risk, Team};

/// Who gets the work when nobody lists its domain, or nobody who does is trusted with it.
pub const FALLBACK: &str = "generalist_v1";

/// The fitness of a persona that has none yet.
pub const UNTRIED: f64 = 0.5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub persona: Option<AgentId>,
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub id: &'a AgentId,
    pub profile: &'a PersonaProfile,
    pub fitness: f64,
}

/// Those who are asked, in turn: who lists the domain, by fitness and then by id, and last the fallback.
pub(super) fn line_up<'a>(personas: &[Candidate<'a>], domain: Option<&str>) -> Vec<(Candidate<'a>, bool)> {
    let lists = |it: &Candidate<'_>| it.profile.domains.iter().any(|listed| Some(listed.name.as_str()) == domain);
    let mut line: Vec<_> = personas.iter().map(|it| (*it, lists(it))).collect();
    line.retain(|(it, lists)| *lists || it.id.as_str() == FALLBACK);
    line.sort_by(|(a, a_lists), (b, b_lists)| {
        b_lists.cmp(a_lists).then(b.fitness.total_cmp(&a.fitness)).then(a.id.cmp(b.id))
    });
    line
}

pub fn select(state: &State<'_>, domain: Option<&str>, risk: Risk) -> Choice {
    let personas = registry::all(state);
    let candidates: Vec<Candidate<'_>> = (personas.iter())
        .map(|it| Candidate {
            id: &it.id,
            profile: &it.profile,
            fitness: it.profile.fitness.map_or(UNTRIED, Decimal::get),
        })
        .collect();
    let (line, domain, mut choice) = (line_up(&candidates, domain), domain.unwrap_or("any"), Choice::default());
    for (Candidate { id, profile, fitness }, lists) in line {
        let untried = if profile.fitness.is_none() { " (none yet)" } else { "" };
        let figures = format!("fitness {fitness:.4}{untried}, trust {}", profile.trust);
        let fate = match (choice.persona.is_some(), trust::allows(profile.trust, risk), lists) {
            (true, _, false) => continue,
            (true, _, true) => "ranks lower, by fitness and then by id".to_owned(),
            (false, false, _) => format!("passed over, as high-risk work needs trust {}", trust::NEEDED_FOR_HIGH_RISK),
            (false, true, true) => format!("the best in the domain {domain} that is trusted with {risk} risk"),
            (false, true, false) => format!("the fallback, as no persona that lists the domain {domain} can take it"),
        };
        choice.reasons.push(format!("{id}: {figures}; {fate}"));
        choice.persona = choice.persona.or(trust::allows(profile.trust, risk).then(|| id.clone()));
    }
    choice
}

/// With a domain, the best in it. Without one the plan's persona stands, unless it is unknown or not trusted.
pub fn for_task(state: &State<'_>, placed: &Placement) -> Choice {
    let named = placed.persona.as_ref().and_then(|id| registry::get(state, id)).filter(|_| placed.domain.is_none());
    match named {
        Some(persona) if trust::allows(persona.profile.trust, placed.risk) => {
            Choice { reasons: vec![format!("{}: named by the plan", persona.id)], persona: Some(persona.id) }
        }
        _ => {
            let mut choice = select(state, placed.domain.as_deref(), placed.risk);
            let refused = named.map(|it| format!("{}: named by the plan, but has trust {}", it.id, it.profile.trust));
            choice.reasons.splice(..0, refused);
            choice
        }
    }
}

/// The persona that has a task, or else the one that should get it.
pub fn of(state: &State<'_>, team: &Team, task: &Task) -> Choice {
    match task.assignee.as_ref().and_then(|assignee| registry::worn_by(state, team, assignee)) {
        Some(id) => Choice { reasons: vec![format!("{id}: has the task")], persona: Some(id) },
        None => for_task(state, &placement::get(state, &task.id).unwrap_or_default()),
    }
}
