//! The record behind fitness: how each agent's and model's results fared, and each reviewer's approvals.
//! It is folded from events alone, and reads no state and no content.

use super::evidence::{self, Evidence};
use super::models::{self, Models};
use daicho_journal::{AgentId, Ending, Event, Fact, Outcome, Seq, TaskId, Via, unknown_word};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// The only kinds that [`Scores::note`] needs from the first `result.credited` on.
pub const KINDS: &[&str] = &["result.credited", "verdict.given", "change.returned", "task.reopened", "task.completed"];

/// The kinds that it needs until then. Earlier releases left a report's agent, model and domain to other events.
pub const EARLY_KINDS: &[&str] = &[
    "result.credited",
    "verdict.given",
    "change.returned",
    "task.reopened",
    "task.completed",
    "result.reported",
    "result.graded",
    "task.placed",
    "team.configured",
    "agent.launched",
    "reset.requested",
    "reset.cancelled",
    "delivery.submitted",
];

#[derive(Clone, Copy, Debug, PartialEq, Display, IntoStaticStr, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum ScoreKey {
    Agent,
    Model,
    Reviewer,
}

/// How the results of one agent or model fared.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WorkScore {
    pub tasks: u32,
    pub first_time: u32,
    pub accepted: u32,
    pub contradicted: u32,
}

impl WorkScore {
    pub fn rate(self) -> f64 {
        f64::from(self.first_time) / f64::from(self.tasks.max(1))
    }

    /// The 95% Wilson interval of the rate.
    pub fn interval(self) -> (f64, f64) {
        const Z: f64 = 1.959_963_984_540_054;
        let (rate, tasks) = (self.rate(), f64::from(self.tasks.max(1)));
        let (centre, scale) = (rate + Z * Z / (2.0 * tasks), 1.0 + Z * Z / tasks);
        let margin = Z * (rate * (1.0 - rate) / tasks + Z * Z / (4.0 * tasks * tasks)).sqrt();
        (((centre - margin) / scale).clamp(0.0, rate), ((centre + margin) / scale).clamp(rate, 1.0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ReviewScore {
    pub verdicts: u32,
    pub approved: u32,
    pub reopened: u32,
}

/// An index into [`Scores::names`].
type Name = usize;

#[derive(Clone, Copy)]
struct Report {
    agent: Name,
    model: Name,
    is_done: bool,
    is_accepted: bool,
    is_contradicted: bool,
}

#[derive(Clone, Copy)]
struct Review {
    reviewer: Name,
    is_approval: bool,
    is_reopened: bool,
}

#[derive(Default)]
struct TaskRecord {
    domain: Option<Name>,
    reports: Vec<Report>,
    reviews: Vec<Review>,
}

#[derive(Default)]
pub struct Scores {
    /// Each agent, model and domain is kept once, with its index.
    names: HashMap<String, Name>,
    tasks: HashMap<TaskId, TaskRecord>,
    models: Models,
    /// The latest `result.reported` and its task's reports before it, as a `result.credited` may take its place.
    provisional: Option<(Seq, Vec<Report>)>,
    is_credited: bool,
}

impl Scores {
    /// Whether [`KINDS`] are enough from here on.
    pub fn is_credited(&self) -> bool {
        self.is_credited
    }

    fn name(&mut self, text: &str) -> Name {
        self.names.get(text).copied().unwrap_or_else(|| {
            self.names.insert(text.into(), self.names.len());
            self.names.len() - 1
        })
    }

    fn task(&mut self, id: &TaskId) -> &mut TaskRecord {
        self.tasks.entry(id.clone()).or_default()
    }

    fn place(&mut self, task: &TaskId, domain: Option<&str>) {
        if let Some(domain) = domain {
            self.task(task).domain = Some(self.name(domain));
        }
    }

    fn report(&mut self, task: &TaskId, agent: &AgentId, model: &str, is_done: bool) {
        let (agent, model) = (self.name(agent.as_str()), self.name(model));
        let reports = &mut self.task(task).reports;
        // Saving a result again before it is contradicted is no further try, and leaves it as it stands.
        let corrected = reports.pop_if(|last| last.is_done && !last.is_contradicted);
        let is_accepted = is_done && corrected.is_some_and(|last| last.is_accepted);
        reports.extend(corrected.filter(|last| last.agent != agent).map(|last| Report { is_accepted: false, ..last }));
        reports.push(Report { agent, model, is_done, is_accepted, is_contradicted: false });
    }

    fn judge(&mut self, task: &TaskId, evidence: Evidence) {
        if let Some(last) = self.task(task).reports.last_mut().filter(|last| last.is_done) {
            last.is_accepted = evidence == Evidence::Approved;
            last.is_contradicted |= evidence == Evidence::Contradicted;
        }
    }

    fn note_early(&mut self, event: &Event) {
        match &event.fact {
            Fact::ResultReported { task, outcome, .. }
                if *outcome != Outcome::Blocked && !event.actor.name.is_system() =>
            {
                let (agent, is_adopted) = (&event.actor.name, event.actor.via == Via::Import);
                let model = if is_adopted { models::name(None, None) } else { self.models.of(agent) };
                self.provisional = Some((event.seq, self.task(task).reports.clone()));
                self.report(task, agent, &model, *outcome == Outcome::Done);
            }
            Fact::TaskPlaced { task, domain, .. } | Fact::ResultGraded { task, domain, .. } => {
                self.place(task, domain.as_deref());
            }
            _ => self.models.note(event),
        }
    }

    pub fn note(&mut self, event: &Event) {
        let evidence = evidence::of(&event.fact);
        evidence.into_iter().for_each(|(task, evidence)| self.judge(task, evidence));
        match &event.fact {
            Fact::ResultCredited { task, result, agent, cli, model, status, domain, .. } => {
                if let Some((_, earlier)) = self.provisional.take().filter(|(seq, _)| seq == result) {
                    self.task(task).reports = earlier;
                }
                self.is_credited = true;
                self.report(task, agent, &models::name(cli.as_deref(), model.as_deref()), *status == Ending::Success);
                self.place(task, domain.as_deref());
            }
            Fact::VerdictGiven { task: Some(task), .. } => {
                let is_approval = evidence.is_some_and(|(_, evidence)| evidence == Evidence::Approved);
                let review = Review { reviewer: self.name(event.actor.name.as_str()), is_approval, is_reopened: false };
                self.task(task).reviews.push(review);
            }
            Fact::TaskReopened { task } => {
                let standing = self.task(task).reviews.iter_mut().rev().take_while(|it| it.is_approval);
                standing.for_each(|review| review.is_reopened = true);
            }
            Fact::TaskCompleted { task } => self.judge(task, Evidence::Approved),
            _ if !self.is_credited => self.note_early(event),
            _ => {}
        }
    }

    fn within(&self, domain: Option<&str>) -> impl Iterator<Item = &TaskRecord> {
        let wanted = domain.map(|domain| self.names.get(domain).copied());
        self.tasks.values().filter(move |task| wanted.is_none_or(|wanted| wanted.is_some() && wanted == task.domain))
    }

    fn by_name<T>(&self, mut scores: HashMap<Name, T>) -> BTreeMap<&str, T> {
        self.names.iter().filter_map(|(text, name)| Some((text.as_str(), scores.remove(name)?))).collect()
    }

    fn work(&self, domain: Option<&str>, key: fn(&Report) -> Name) -> BTreeMap<&str, WorkScore> {
        let mut scores: HashMap<Name, WorkScore> = HashMap::new();
        for TaskRecord { reports, .. } in self.within(domain) {
            let mut seen: Vec<Name> = Vec::new();
            for (index, report) in reports.iter().enumerate() {
                let (score, is_first) = (scores.entry(key(report)).or_default(), !seen.contains(&key(report)));
                let stands = report.is_accepted && index + 1 == reports.len();
                seen.extend(is_first.then(|| key(report)));
                score.tasks += u32::from(is_first);
                score.accepted += u32::from(stands);
                score.first_time += u32::from(stands && is_first && !report.is_contradicted);
                score.contradicted += u32::from(report.is_contradicted);
            }
        }
        self.by_name(scores)
    }

    pub fn of_agents(&self, domain: Option<&str>) -> BTreeMap<&str, WorkScore> {
        self.work(domain, |report| report.agent)
    }

    pub fn of_models(&self, domain: Option<&str>) -> BTreeMap<&str, WorkScore> {
        self.work(domain, |report| report.model)
    }

    /// The models that each agent has reported results with.
    pub fn models_of_agents(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let names: HashMap<Name, &str> = self.names.iter().map(|(text, name)| (*name, text.as_str())).collect();
        let pairs: HashSet<(Name, Name)> =
            self.tasks.values().flat_map(|task| &task.reports).map(|it| (it.agent, it.model)).collect();
        let mut models: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (agent, model) in pairs.iter().filter_map(|(agent, model)| names.get(agent).zip(names.get(model))) {
            models.entry(agent).or_default().insert(model);
        }
        models
    }

    pub fn of_reviewers(&self, domain: Option<&str>) -> BTreeMap<&str, ReviewScore> {
        let mut scores: HashMap<Name, ReviewScore> = HashMap::new();
        for review in self.within(domain).flat_map(|task| &task.reviews) {
            let score = scores.entry(review.reviewer).or_default();
            score.verdicts += 1;
            score.approved += u32::from(review.is_approval);
            score.reopened += u32::from(review.is_reopened);
        }
        self.by_name(scores)
    }
}
