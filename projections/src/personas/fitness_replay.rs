//! Fitness recomputed from events alone, under the recorded scoring or another. It reads no state and no content.

use super::choice::{self, Candidate, UNTRIED};
use super::fitness::{self, Mark, Score};
use super::grades::{self, Graded, run_order};
use super::settings::rescored;
use super::{registry, trust};
use daicho_journal::{
    AgentId, Decimal, Event, Evolution, Fact, Grader, PersonaProfile, Risk, RunId, Scoring, Seq, TaskId,
};
use std::collections::{BTreeMap, HashMap};

/// The only kinds that [`FitnessReplay::note`] needs to be shown.
pub const KINDS: &[&str] = &[
    "persona.defined",
    "persona.implied",
    "persona.attached",
    "persona.evolved",
    "persona.retired",
    "trust.changed",
    "task.placed",
    "result.graded",
    "result.credited",
    "verdict.given",
    "change.returned",
    "task.reopened",
    "run.evolved",
    "run.recounted",
];

/// What a fitness was computed from: the journal as of `seq`, and the runs up to `through`.
#[derive(Clone)]
struct Basis {
    seq: Seq,
    through: RunId,
    scoring: Scoring,
}

#[derive(Default)]
struct Life {
    /// `None` while it is retired.
    profiles: Vec<(Seq, Option<PersonaProfile>)>,
    basis: Option<Basis>,
}

#[derive(Default)]
pub struct FitnessReplay {
    lives: BTreeMap<AgentId, Life>,
    /// Each task's grade after each event that changed it.
    grades: HashMap<TaskId, Vec<(Seq, Graded)>>,
    /// The same for the rejected results that another persona's has followed.
    superseded: Vec<Vec<(Seq, Graded)>>,
    placed: HashMap<TaskId, (Seq, Option<String>, Risk)>,
    scorings: Vec<(Seq, Scoring)>,
    latest: Option<Basis>,
}

/// One persona's fitness, recomputed.
pub struct Standing<'a> {
    pub persona: &'a AgentId,
    pub profile: &'a PersonaProfile,
    pub scoring: Scoring,
    /// The highest run that counts.
    pub through: Option<&'a RunId>,
    /// Oldest first, those outside the window included.
    pub results: Vec<(&'a Graded, Mark)>,
    pub score: Score,
}

/// A task that the other scoring would have given to another persona.
pub struct Reassignment<'a> {
    pub task: &'a TaskId,
    pub domain: &'a str,
    pub from: &'a AgentId,
    pub to: &'a AgentId,
}

fn as_of<T>(versions: &[(Seq, T)], seq: Seq) -> Option<&T> {
    versions[..versions.partition_point(|(since, _)| *since <= seq)].last().map(|(_, version)| version)
}

impl Standing<'_> {
    /// The score of its results in one domain alone.
    pub fn within(&self, domain: &str) -> Option<(usize, Score)> {
        let inside = self.results.iter().filter(|(graded, _)| graded.domain.as_deref() == Some(domain));
        let marks: Vec<Mark> = inside.map(|(_, mark)| *mark).collect();
        let counted = fitness::window(&marks, self.scoring).len();
        (counted > 0).then(|| (counted, fitness::score(&marks, self.profile, self.scoring)))
    }

    /// How many results have both grades, and in how many of those its own is the better.
    pub fn overrating(&self) -> (usize, usize) {
        let both = || self.results.iter().filter_map(|(_, mark)| mark.own.zip(mark.reviewed));
        (both().count(), both().filter(|(own, reviewed)| own > reviewed).count())
    }
}

impl FitnessReplay {
    fn grade(&mut self, task: &TaskId, event: &Event) {
        let mut before = self.grades.get(task).and_then(|versions| versions.last()).map(|(_, graded)| graded.clone());
        if before.take_if(|before| before.is_superseded_by(&event.fact)).is_some() {
            self.superseded.extend(self.grades.remove(task));
        }
        if let Some(graded) = grades::step(before, event) {
            self.grades.entry(task.clone()).or_insert_with(|| Vec::with_capacity(2)).push((event.seq, graded));
        }
    }

    fn hand_over(&mut self, seq: Seq, from: &AgentId, to: &AgentId) {
        for versions in self.grades.values_mut().chain(&mut self.superseded) {
            if let Some((_, mut graded)) = versions.last().filter(|(_, graded)| graded.persona == *from).cloned() {
                graded.persona = to.clone();
                versions.push((seq, graded));
            }
        }
    }

    pub fn note(&mut self, event: &Event) {
        let seq = event.seq;
        if let Some(task) = grades::subject(&event.fact) {
            return self.grade(task, event);
        }
        let (persona, profile) = match &event.fact {
            Fact::TaskPlaced { task, domain, risk, .. } => {
                self.placed.insert(task.clone(), (seq, domain.clone(), *risk));
                return;
            }
            Fact::RunEvolved { run, scoring } | Fact::RunRecounted { run, scoring } => {
                let higher = self.latest.take().map(|it| it.through).filter(|it| run_order(it) > run_order(run));
                self.latest = Some(Basis { seq, through: higher.unwrap_or(run.clone()), scoring: *scoring });
                return self.scorings.push((seq, *scoring));
            }
            Fact::PersonaDefined { persona, profile, .. } | Fact::PersonaEvolved { persona, profile, .. } => {
                (persona, Some(profile.clone()))
            }
            Fact::PersonaImplied { persona } => (persona, Some(registry::untried())),
            Fact::PersonaAttached { persona, agent, scoring } => {
                self.hand_over(seq, agent, persona);
                self.latest = self.latest.take().map(|basis| Basis { seq, scoring: *scoring, ..basis });
                (agent, None)
            }
            Fact::TrustChanged { persona, trust } => {
                let known = self.lives.get(persona).and_then(|life| as_of(&life.profiles, seq)?.clone());
                (persona, known.map(|profile| PersonaProfile { trust: *trust, ..profile }))
            }
            Fact::PersonaRetired { persona } => (persona, None),
            _ => return,
        };
        let life = self.lives.entry(persona.clone()).or_default();
        life.profiles.push((seq, profile));
        if matches!(event.fact, Fact::PersonaEvolved { .. }) {
            life.basis = self.latest.clone();
        }
    }

    /// The versions of each result, by run and then in journal order, with the key of that run.
    fn in_order(&self) -> Vec<(String, &[(Seq, Graded)])> {
        let versions = self.grades.values().chain(&self.superseded);
        let mut all: Vec<_> = versions.map(|it| (run_order(&it[0].1.task.run()), it.as_slice())).collect();
        all.sort_by(|a, b| (&a.0, a.1[0].0).cmp(&(&b.0, b.1[0].0)));
        all
    }

    /// Each active persona over the results that its latest evolution saw, with `changes` laid over the scoring of
    /// that time. Asking for reviewed quality also brings in what has been judged since.
    pub fn standings(&self, changes: &Evolution) -> Vec<Standing<'_>> {
        let ordered = self.in_order();
        let active = self.lives.iter().filter_map(|(id, life)| Some((id, life, life.profiles.last()?.1.as_ref()?)));
        let standings = active.map(|(persona, life, profile)| {
            let basis = life.basis.as_ref().or(self.latest.as_ref());
            let scoring = rescored(basis.map(|basis| basis.scoring).unwrap_or_default(), changes);
            let mut results = Vec::new();
            if let Some(basis) = basis {
                let limit = run_order(&basis.through);
                for (_, versions) in ordered.iter().take_while(|(run, _)| *run <= limit) {
                    let Some(graded) = as_of(versions, basis.seq).filter(|it| it.persona == *persona) else { continue };
                    let mut later = versions.iter().rev().take_while(|(seq, _)| *seq > basis.seq);
                    let since = later
                        .find_map(|(_, it)| it.mark.reviewed)
                        .filter(|_| changes.quality == Some(Grader::Reviewed));
                    results.push((graded, Mark { reviewed: since.or(graded.mark.reviewed), ..graded.mark }));
                }
            }
            let marks: Vec<Mark> = results.iter().map(|(_, mark)| *mark).collect();
            let (score, through) = (fitness::score(&marks, profile, scoring), basis.map(|basis| &basis.through));
            Standing { persona, profile, scoring, through, results, score }
        });
        standings.collect()
    }

    /// A persona's recorded fitness, after each event that changed its profile.
    pub fn curve(&self, persona: &AgentId) -> Vec<(Seq, f64)> {
        let profiles = self.lives.get(persona).into_iter().flat_map(|life| &life.profiles);
        profiles.filter_map(|(seq, it)| Some((*seq, it.as_ref()?.fitness?.get()))).collect()
    }

    /// Who is selected at `seq`, with each persona's fitness taken from `histories`.
    fn pick(&self, seq: Seq, work: (&str, Risk), histories: &Histories<'_>, scoring: Scoring) -> Option<&AgentId> {
        let candidates = self.lives.iter().filter_map(|(id, life)| {
            let profile = as_of(&life.profiles, seq)?.as_ref()?;
            let scored = histories.get(id).map(|marks| fitness::score(marks, profile, scoring).fitness);
            Some(Candidate { id, profile, fitness: scored.or(profile.fitness).map_or(UNTRIED, Decimal::get) })
        });
        let line = choice::line_up(&candidates.collect::<Vec<_>>(), Some(work.0));
        line.into_iter().find(|(it, _)| trust::allows(it.profile.trust, work.1)).map(|(it, _)| it.id)
    }

    /// The tasks for which `changes` alter the selection, judged by the results of the runs before theirs.
    pub fn reassignments(&self, changes: &Evolution) -> Vec<Reassignment<'_>> {
        let (mut found, mut histories) = (Vec::new(), Histories::new());
        let Some(latest) = self.latest.as_ref().filter(|_| *changes != Evolution::default()) else { return found };
        let limit = run_order(&latest.through);
        for run in self.in_order().chunk_by(|a, b| a.0 == b.0) {
            let results = || run.iter().filter_map(|(_, versions)| versions.last()).map(|(_, graded)| graded);
            for graded in results() {
                let (seq, planned, risk) = self
                    .placed
                    .get(&graded.task)
                    .map_or((graded.order, None, Risk::Low), |it| (it.0, it.1.as_ref(), it.2));
                let Some(domain) = planned.or(graded.domain.as_ref()) else { continue };
                let recorded = as_of(&self.scorings, seq).or(self.scorings.first().map(|(_, it)| it)).copied();
                let pick = |scoring| self.pick(seq, (domain, risk), &histories, scoring);
                let recorded = recorded.unwrap_or_default();
                if let Some(to) = pick(rescored(recorded, changes))
                    && *to != graded.persona
                    && pick(recorded) != Some(to)
                {
                    found.push(Reassignment { task: &graded.task, domain, from: &graded.persona, to });
                }
            }
            if run[0].0 <= limit {
                results().for_each(|graded| histories.entry(&graded.persona).or_default().push(graded.mark));
            }
        }
        found
    }
}

type Histories<'a> = BTreeMap<&'a AgentId, Vec<Mark>>;
