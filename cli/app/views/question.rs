//! A question, with its answer or assumption.

use crate::app::view::View;
use crate::output::terminal::{brief, indent, lines};
use daicho_journal::{AgentId, QuestionId, RunId, TaskId, Timestamp};
use daicho_projections::State;
use daicho_projections::questions::{Question, QuestionStatus, Wording};
use serde::Serialize;

#[derive(Serialize)]
pub struct QuestionView {
    id: QuestionId,
    status: QuestionStatus,
    pub from: AgentId,
    to: AgentId,
    pub task: Option<TaskId>,
    run: Option<RunId>,
    asked_at: Timestamp,
    deadline: Option<Timestamp>,
    answered_by: Option<AgentId>,
    #[serde(flatten)]
    pub wording: Wording,
}

impl QuestionView {
    pub fn list(state: &State<'_>, questions: &[Question]) -> Vec<QuestionView> {
        let view = |question: &Question| QuestionView {
            id: question.id.clone(),
            status: question.status(),
            from: question.asked.by.clone(),
            to: question.to.clone(),
            task: question.task.clone(),
            run: question.run.clone(),
            asked_at: question.asked.at,
            deadline: question.deadline,
            answered_by: question.answered.as_ref().map(|answer| answer.by.clone()),
            wording: question.wording(state),
        };
        questions.iter().map(view).collect()
    }

    fn subject(&self) -> Option<String> {
        self.task.as_ref().map(TaskId::to_string).or(self.run.as_ref().map(RunId::to_string))
    }

    pub fn row(&self) -> [String; 4] {
        let parties = format!("{} to {}", self.from, self.to);
        [self.id.to_string(), parties, self.subject().unwrap_or("-".into()), brief(&self.wording.text, 70)]
    }
}

impl View for QuestionView {
    fn text(&self) -> String {
        let QuestionView { id, status, from, to, wording, .. } = self;
        let about = self.subject().map(|subject| format!(" about {subject}")).unwrap_or_default();
        let mut parts = vec![wording.text.clone()];
        parts.extend(wording.options.iter().map(|option| format!("option: {option}")));
        parts.extend(match &wording.assumption {
            Some(assumption) => Some(format!("assumed: {assumption}")),
            None => wording.default.as_ref().map(|default| format!("default: {default}")),
        });
        parts
            .extend(self.answered_by.iter().zip(&wording.answer).map(|(by, text)| format!("answer from {by}: {text}")));
        format!("question {id} from {from} to {to}{about}, {status}:\n{}", indent(&lines(parts)))
    }
}
