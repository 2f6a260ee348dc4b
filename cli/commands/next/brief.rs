//! What an agent with an empty context has to know to meet one obligation.

use super::code;
use super::part::{Entry, Part};
use crate::app::data::PHRASES;
use crate::app::views::change::ChangeView;
use crate::app::views::{review, run};
use crate::app::wording::Wording;
use crate::output::terminal::{lines, list};
use crate::output::times;
use daicho_adapters::dialects::{self, Dialect};
use daicho_journal::{Content, Event, Fact, Role, Seq, Team, Verdict};
use daicho_projections::messaging::inbox::Message;
use daicho_projections::queries::history;
use daicho_projections::queries::obligations::{Duty, Matter, Obligation};
use daicho_projections::queries::read_ahead;
use daicho_projections::questions::{self, Question};
use daicho_projections::review::rounds::{self, Round, Subject};
use daicho_projections::review::verdicts;
use daicho_projections::team::proposals;
use daicho_projections::work::metadata::TaskAnnotations;
use daicho_projections::work::runs::{self, Run};
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::work::{criteria, handoffs, queues, results, warnings};
use daicho_projections::{Action, State, Zone, abbreviate};
use std::cmp::Reverse;

/// A longer question would push out its answer. `why` has all of it.
const QUESTION_LENGTH: usize = 500;

pub struct Briefing<'a> {
    pub state: &'a State<'a>,
    pub team: &'a Team,
    pub owed: &'a Obligation,
    pub wording: Wording<'a>,
}

impl Briefing<'_> {
    /// The parts in the order in which they are read. No two have the same name.
    pub fn parts(&self) -> Vec<Part> {
        let (state, owed) = (self.state, self.owed);
        let round = if let Matter::Round(id, _) = &owed.subject { rounds::get(state, id) } else { None };
        let warning = if let Matter::Warning(id) = &owed.subject { warnings::get(state, id) } else { None };
        let question = if let Matter::Question(id, _) = &owed.subject { questions::get(state, id) } else { None };
        let task = owed.subject.task().or(warning.as_ref().and_then(|it| it.task.as_ref()));
        let task = task.and_then(|id| tasks::get(state, id));
        let run_ids = match (&task, &owed.subject) {
            (Some(task), _) => vec![task.id.run()],
            (None, Matter::Run(id)) => vec![id.clone()],
            (None, Matter::Question(..)) => Vec::from_iter(question.as_ref().and_then(|it| it.run.clone())),
            _ => round.iter().flat_map(|round| round.runs.clone()).collect(),
        };
        let runs: Vec<Run> = run_ids.iter().filter_map(|id| runs::get(state, id)).collect();

        let mut parts = vec![
            Part::text("cause", self.text((owed.action == Action::SyncCode).then_some(owed.since.seq))).urgent(),
            Part::text("warning", self.text(warning.map(|warning| warning.raised.seq))).urgent(),
            Part::text("question", question.map(|it| it.describe(state, self.team, PHRASES, usize::MAX))).urgent(),
        ];
        parts.extend(self.request(&runs));
        match (&task, &owed.subject) {
            (Some(task), _) => parts.extend(self.about_task(task, runs.first())),
            (None, Matter::Round(_, Subject::Playbook(_))) => {
                parts.push(Part::text("brief", self.text(round.and_then(|round| round.revision.text))).urgent());
            }
            (None, _) => parts.extend(self.about_plan(round.or_else(|| rounds::of_run(state, runs.first()?)))),
        }
        parts.extend(self.for_lead(&runs));
        parts.extend(self.conversation(task.as_ref(), &runs));
        parts.extend(task.iter().flat_map(|task| code::about_task(self, task)));
        let proposal = proposals::proposal(state).filter(|_| owed.duty == Duty::Approve);
        parts.push(Part::text("proposal", self.text(proposal.map(|it| it.made.seq))));
        parts.push(Part::text("instruction", proposals::instruction(state, &owed.agent)));
        parts.retain(|part| !part.is_empty());
        parts
    }

    /// How to use the obligation's command, where that has more to it than the command shows.
    pub fn advice(&self) -> Vec<String> {
        let by_personas = Dialect::of(self.team).works_through_personas();
        let say = |phrase| self.wording.say(phrase, &[]);
        let line = match (&self.owed.action, self.owed.duty) {
            (Action::CloseRun(run), _) => {
                let create = Action::CreateTask(run.clone()).call_by(self.team, &self.owed.agent);
                return vec![self.wording.say("how-close", &[("create", &create)]), say("how-close-summary")];
            }
            (Action::Assign { task, .. }, Duty::Assign) | (Action::Report(task), Duty::Work) if by_personas => {
                self.wording.say("how-dispatch", &[("run", &task.run()), ("task", &task.name())])
            }
            (Action::Redo(task), Duty::Resolve) => {
                let close = Action::CloseRun(task.run()).call_by(self.team, &self.owed.agent);
                self.wording.say("how-redo", &[("task", task), ("close", &close)])
            }
            (Action::HandOff { task, .. }, Duty::HandOn) => {
                let report = Action::Report(task.clone()).call_by(self.team, &self.owed.agent);
                self.wording.say("how-hand-on", &[("report", &report)])
            }
            (Action::Decompose(_), _) => say("how-decompose"),
            (Action::SubmitPlan(_), _) => say("how-plan"),
            (Action::CreateTask(_), _) => say("how-create"),
            (Action::Report(_), _) => say("how-report"),
            (Action::GiveVerdict(_), Duty::Review) => say("how-review"),
            _ => return Vec::new(),
        };
        vec![line]
    }

    fn text(&self, seq: Option<Seq>) -> Option<String> {
        self.state.content(seq?).text
    }

    /// The request of each run, with every field that it has.
    fn request(&self, runs: &[Run]) -> [Part; 3] {
        let requests: Vec<_> = runs.iter().filter_map(|run| Some((run, self.state.content(run.request?)))).collect();
        let part = |name, text: &dyn Fn(&Content) -> String| match &requests[..] {
            [(_, request)] => Part::text(name, text(request)),
            several => {
                let entries = several.iter().map(|(run, it)| Entry { label: run.id.to_string(), text: text(it) });
                Part::list(name, entries.filter(|entry| !entry.text.is_empty()))
            }
        };
        let amendments = runs.iter().flat_map(|run| {
            let label = |number: u32| self.wording.say("brief-amendment", &[("number", &number), ("run", &run.id)]);
            (1..).zip(run.amendment_texts(self.state)).map(move |(number, text)| Entry { label: label(number), text })
        });
        [
            part("request", &|request| request.text.clone().unwrap_or_default()),
            part("request fields", &|request| run::fields_text(&dialects::request_fields(request))),
            Part::list("amendments", amendments).urgent(),
        ]
    }

    fn about_plan(&self, round: Option<Round>) -> Vec<Part> {
        let Some(round) = round else { return Vec::new() };
        let given = verdicts::on(self.state, &round);
        let remarks = given.as_ref().map(|given| review::remarks(&given.answer.content, self.wording));
        let approval = given.filter(|given| given.answer.verdict == Verdict::Ok);
        let approval = approval.map(|given| self.wording.say("brief-approved", &[("by", &given.by)]));
        let mut earlier = history::judgements(self.state, &round.subject);
        earlier.retain(|event| !matches!(&event.fact, Fact::VerdictGiven { review, .. } if *review == round.id));
        vec![
            Part::text("plan", self.text(round.revision.text)).advise(approval).urgent(),
            Part::text("verdict", remarks).urgent(),
            self.earlier_reviews(&earlier),
        ]
    }

    /// The plan that a run's tasks follow: the last that was approved, else the latest.
    fn plan_in_force(&self, run: Option<&Run>) -> Option<Part> {
        let latest = rounds::of_run(self.state, run?)?;
        let approved =
            rounds::all_on(self.state, &latest.subject).into_iter().rfind(|it| it.verdict() == Some(Verdict::Ok));
        let caveat = approved.is_none().then(|| self.wording.say("brief-unapproved", &[]));
        Some(Part::text("plan", self.text(approved.unwrap_or(latest).revision.text)).advise(caveat))
    }

    fn about_task(&self, task: &Task, run: Option<&Run>) -> Vec<Part> {
        let (state, attempts) = (self.state, history::attempts(self.state, task));
        let described = state.content(task.described);
        let accepted = lines(criteria::of(&described).iter().map(|text| format!("- {text}")));
        let prerequisites = Vec::from_iter(task.depends_on.iter().filter_map(|id| tasks::get(state, id)));
        read_ahead::tasks(state, &prerequisites);
        let judged = attempts.iter().flat_map(|it| history::judgements(state, &Subject::Task(it.id.clone())));
        let earlier: Vec<Event> = judged.filter(|event| Some(event.seq) != task.feedback).collect();
        let mut parts = Vec::from_iter(self.plan_in_force(run));
        parts.extend([
            Part::text("task", lines(described.title.iter().chain(&described.text))).urgent(),
            Part::text("criteria", accepted).urgent(),
            Part::text("notes", TaskAnnotations::of(state, &task.id).content.text),
            Part::text("memo", handoffs::of_task(state, &task.id).pop().map(|handoff| handoff.memo)),
            Part::text("outputs", task.outputs.join("\n")),
            Part::list("prerequisites", prerequisites.iter().map(|it| self.task_entry(it))),
            Part::list("earlier attempts", attempts.iter().skip(1).map(|it| self.task_entry(it))),
            Part::text("result", self.result(task)),
        ]);
        parts.extend(task.feedback.and_then(|seq| code::feedback(self, seq)).map(Part::urgent));
        parts.push(self.earlier_reviews(&earlier));
        parts
    }

    fn result(&self, task: &Task) -> Option<String> {
        let report = results::get(self.state, task.result?)?.report;
        Some(lines(report.content.text.into_iter().chain(report.outputs)))
    }

    /// Another task: how it stands, what it is, and what came of it.
    fn task_entry(&self, task: &Task) -> Entry {
        let (wording, change) = (self.wording, ChangeView::of(self.state, self.team, task));
        let mut facts = vec![wording.say(&format!("status-{}", task.status), &[])];
        facts.extend(task.assignee.as_ref().map(ToString::to_string));
        facts.extend(change.unchecked.then(|| wording.say("brief-unchecked", &[])));
        facts.extend(change.landed.map(|_| wording.say("brief-landed", &[("task", &task.id)])));
        facts.extend(task.redone_as.as_ref().map(|newer| wording.say("brief-redone", &[("task", newer)])));
        let result = self.result(task).map(|text| wording.say("brief-result", &[("text", &text)]));
        let title = self.state.content(task.described).headline().to_owned();
        Entry { label: format!("{} ({})", task.id, list(facts)), text: lines([title].into_iter().chain(result)) }
    }

    fn earlier_reviews(&self, events: &[Event]) -> Part {
        let entry = |event: &Event| {
            let by = &event.actor.name;
            let label = match &event.fact {
                Fact::VerdictGiven { review, verdict, .. } => {
                    self.wording.say("brief-verdict", &[("review", review), ("verdict", verdict), ("agent", by)])
                }
                _ => self.wording.say("brief-reopened", &[("agent", by)]),
            };
            Entry { label, text: review::remarks(&event.content, self.wording) }
        };
        Part::list("earlier reviews", events.iter().map(entry))
    }

    /// Whether the obligation is to direct the work, as opposed to doing or judging it.
    fn is_directing(&self) -> bool {
        use Duty::{Assign, Close, Plan, Resolve, RevisePlan};
        matches!(self.owed.duty, Plan | RevisePlan | Assign | Resolve | Close)
    }

    /// The tasks so far, to hold against the request and the plan, and who can take more.
    fn for_lead(&self, runs: &[Run]) -> Vec<Part> {
        if !self.is_directing() {
            return Vec::new();
        }
        // Tasks that belong to no request have nothing in common, and no end.
        let planned = runs.iter().filter(|run| run.request.is_some() || run.review.is_some());
        let tasks = Vec::from_iter(planned.flat_map(|run| tasks::of_run(self.state, &run.id)));
        read_ahead::tasks(self.state, &tasks);
        let workers = self.team.with_role(Role::Worker).map(|worker| {
            let line = queues::line(self.state, worker);
            let phrase = if line.is_empty() { "brief-worker-free" } else { "brief-worker-busy" };
            let label = self.wording.say(phrase, &[("agent", worker), ("count", &line.len())]);
            Entry { label, text: String::new() }
        });
        let others = tasks.iter().filter(|task| Some(&task.id) != self.owed.subject.task());
        vec![Part::list("tasks", others.map(|task| self.task_entry(task))).urgent(), Part::list("workers", workers)]
    }

    fn question_entry(&self, question: &Question) -> Entry {
        let (words, say) =
            (question.wording(self.state), |phrase, text: &String| self.wording.say(phrase, &[("text", text)]));
        let assumed = words.assumption.iter().map(|assumption| say("brief-assumption", assumption));
        let mut outcome = Vec::from_iter(assumed.chain(words.answer.iter().map(|answer| say("brief-answer", answer))));
        if outcome.is_empty() {
            outcome.push(self.wording.say("brief-unanswered", &[]));
        }
        let (id, from, to) = (&question.id, &question.asked.by, &question.to);
        let label = self.wording.say("brief-question", &[("id", id), ("from", from), ("to", to)]);
        Entry { label, text: lines([abbreviate(&words.text, QUESTION_LENGTH), lines(outcome)]) }
    }

    /// Those about the task, its prerequisites and its whole run. Whoever directs the work gets all of the run's.
    fn questions(&self, task: Option<&Task>, runs: &[Run]) -> Part {
        let mut asked = task.map(|task| questions::of_task(self.state, &task.id)).unwrap_or_default();
        let matters = |it: &Question| {
            self.is_directing() || it.task.as_ref().is_none_or(|id| task.is_some_and(|own| own.depends_on.contains(id)))
        };
        // Tasks that belong to no request have nothing in common.
        let requested = runs.iter().filter(|run| run.request.is_some());
        asked.extend(requested.flat_map(|run| questions::of_run(self.state, &run.id)).filter(matters));
        asked.retain(|it| !matches!(&self.owed.subject, Matter::Question(id, _) if *id == it.id));
        asked.sort_by_key(|it| Reverse(it.asked.seq));
        asked.dedup_by_key(|it| it.asked.seq);
        self.state.expect_events(
            asked
                .iter()
                .flat_map(|it| [&it.answered, &it.assumed].into_iter().flatten().chain([&it.asked]))
                .map(|it| it.seq),
        );
        Part::list("questions", asked.iter().map(|it| self.question_entry(it))).urgent()
    }

    /// What has been said about the task or the runs. Each kind of exchange is a part of its own.
    fn conversation(&self, task: Option<&Task>, runs: &[Run]) -> Vec<Part> {
        let questions = self.questions(task, runs);
        let runs = if task.is_none() || self.is_directing() { runs } else { &[] };
        let messages = history::messages(self.state, self.team, &self.owed.agent, task, runs);
        let zone = Zone::of(self.team);
        let entry = |Message { from, to, at, content, .. }: Message| Entry {
            label: self.wording.say("brief-message", &[("from", &from), ("to", &to), ("at", &times::local(at, &zone))]),
            text: content.text.unwrap_or_default(),
        };
        vec![questions, Part::list("messages", messages.into_iter().map(entry))]
    }
}
