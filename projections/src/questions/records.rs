//! What was asked of whom, and what came of it.

use crate::kernel::phrases::Phrases;
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{Counter, State, Stored};
use crate::kernel::text::abbreviate;
use crate::kernel::zone::Zone;
use crate::team::roster;
use crate::work::tasks;
use daicho_journal::{AgentId, Event, Fact, QuestionId, Role, RunId, TaskId, Team, Timestamp};
use serde::{Deserialize, Serialize};
use strum::Display;

const SERIES: &str = "Q";
/// The field of a question's content that holds its default. Its options are the content's suggestions.
pub(super) const DEFAULT_FIELD: &str = "default";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum QuestionStatus {
    Open,
    Answered,
    /// Its deadline passed. It can still be answered.
    Assumed,
    /// Its task or run ended first.
    Withdrawn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub id: QuestionId,
    /// `by` is the asker.
    pub asked: Stamp,
    pub to: AgentId,
    pub task: Option<TaskId>,
    /// Also set for a question about a task.
    pub run: Option<RunId>,
    pub deadline: Option<Timestamp>,
    pub answered: Option<Stamp>,
    pub assumed: Option<Stamp>,
    pub withdrawn: Option<Stamp>,
}

impl Stored for Question {
    const TABLE: &str = "question";
}

/// The texts of a question. One that was answered late has both an assumption and an answer.
#[derive(Clone, Debug, Serialize)]
pub struct Wording {
    pub text: String,
    pub options: Vec<String>,
    pub default: Option<String>,
    pub assumption: Option<String>,
    pub answer: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Open(pub QuestionId);

impl Stored for Open {
    const TABLE: &str = "open-question";
}

/// A question under its task's id, or under `RUN/`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct About(pub QuestionId);

impl Stored for About {
    const TABLE: &str = "question-about";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let mut end = |id: &QuestionId, field: fn(&mut Question) -> &mut Option<Stamp>| {
        state.change(id, |question: &mut Question| *field(question) = Some(Stamp::of(event)));
        state.remove::<Open>(id);
    };
    match &event.fact {
        Fact::QuestionAnswered { question, .. } => end(question, |it| &mut it.answered),
        Fact::QuestionAssumed { question, .. } => end(question, |it| &mut it.assumed),
        Fact::QuestionWithdrawn { question, .. } => end(question, |it| &mut it.withdrawn),
        Fact::QuestionAsked { question: id, to, task, run, deadline } => {
            let question = Question {
                id: id.clone(),
                asked: Stamp::of(event),
                to: to.clone(),
                task: task.clone(),
                run: run.clone(),
                deadline: *deadline,
                answered: None,
                assumed: None,
                withdrawn: None,
            };
            state.put(id, &question);
            state.put(id, &Open(id.clone()));
            if let Some(run) = run {
                let name = task.as_ref().map_or("", TaskId::name);
                state.put(format_args!("{run}/{name} {id}"), &About(id.clone()));
            }
            Counter::note(state, Question::TABLE, id.as_str());
        }
        _ => {}
    }
}

pub fn get(state: &State<'_>, id: &QuestionId) -> Option<Question> {
    state.get(id)
}

fn oldest_first(state: &State<'_>, ids: impl Iterator<Item = QuestionId>) -> Vec<Question> {
    let mut questions: Vec<Question> = state.get_all(ids);
    questions.sort_by_key(|question| question.asked.seq);
    questions
}

/// Those that somebody waits for, oldest first.
pub fn open(state: &State<'_>) -> Vec<Question> {
    oldest_first(state, state.scan("").into_iter().map(|Open(id)| id))
}

/// Every question about a task or an attempt that it redoes, oldest first.
pub fn of_task(state: &State<'_>, task: &TaskId) -> Vec<Question> {
    let count = tasks::get(state, task).map_or(1, |task| task.attempt as usize);
    let attempts = std::iter::successors(Some(task.clone()), |id| tasks::get(state, id)?.redo_of).take(count);
    oldest_first(state, attempts.flat_map(|id| state.scan(format!("{id} "))).map(|About(id)| id))
}

/// Every question about a run or one of its tasks, oldest first.
pub fn of_run(state: &State<'_>, run: &RunId) -> Vec<Question> {
    oldest_first(state, state.scan(format_args!("{run}/")).into_iter().map(|About(id)| id))
}

/// When the next default is due.
pub fn next_deadline(state: &State<'_>) -> Option<Timestamp> {
    open(state).into_iter().filter_map(|question| question.deadline).min()
}

pub(super) fn next_id(state: &State<'_>) -> QuestionId {
    QuestionId::new(format!("{SERIES}{}", Counter::next(state, Question::TABLE, SERIES)))
}

impl Question {
    pub fn status(&self) -> QuestionStatus {
        match (&self.answered, &self.assumed, &self.withdrawn) {
            (Some(_), _, _) => QuestionStatus::Answered,
            (None, Some(_), _) => QuestionStatus::Assumed,
            (None, None, Some(_)) => QuestionStatus::Withdrawn,
            (None, None, None) => QuestionStatus::Open,
        }
    }

    pub fn is_open(&self) -> bool {
        self.status() == QuestionStatus::Open
    }

    /// Who has to answer. If the one who was asked has left the team, it is the lead, or for the lead's own the operator.
    pub fn addressee(&self, team: &Team) -> AgentId {
        if roster::is_present(team, &self.to) {
            return self.to.clone();
        }
        let lead = Some(team.first(Role::Lead)).filter(|lead| lead != roster::process_of(team, &self.asked.by));
        lead.unwrap_or_else(AgentId::operator)
    }

    pub fn wording(&self, state: &State<'_>) -> Wording {
        let content = state.content(self.asked.seq);
        let text_of = |stamp: &Option<Stamp>| state.content(stamp.as_ref()?.seq).text;
        Wording {
            default: content.field(DEFAULT_FIELD).map(String::from),
            text: content.text.unwrap_or_default(),
            options: content.suggestions,
            assumption: text_of(&self.assumed),
            answer: text_of(&self.answered),
        }
    }

    /// Who asks what, with the options and the default, in the team's language. Each text gets `width` characters.
    pub fn describe(&self, state: &State<'_>, team: &Team, phrases: Phrases, width: usize) -> String {
        let Wording { text, options, default, .. } = self.wording(state);
        let cut = |text: &str| abbreviate(text, width);
        let say = |phrase, values: &[(&str, &dyn std::fmt::Display)]| phrases.say(&team.language, phrase, values);
        let mut parts = vec![say("question", &[("agent", &self.asked.by), ("text", &cut(&text))])];
        parts
            .extend((!options.is_empty()).then(|| say("question-options", &[("options", &cut(&options.join(" | ")))])));
        parts.extend(default.zip(self.deadline).map(|(default, deadline)| {
            let time = Zone::of(team).local(deadline).format("%Y-%m-%d %H:%M");
            say("question-default", &[("default", &cut(&default)), ("time", &time)])
        }));
        parts.join(" ")
    }
}
