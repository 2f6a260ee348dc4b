//! A round of review.

use crate::app::view::View;
use crate::app::wording::Wording;
use crate::output::terminal::indent;
use daicho_journal::{AgentId, Content, Verdict};
use daicho_projections::State;
use daicho_projections::review::rounds::{self, Progress, Round, Subject};
use daicho_projections::review::verdicts;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct ReviewView {
    id: String,
    round: u32,
    author: AgentId,
    /// Who gave the verdict, else who is to give it.
    reviewer: AgentId,
    status: &'static str,
    verdict: Option<Verdict>,
    shared_host: Option<bool>,
    comments: Vec<String>,
    suggestions: Vec<String>,
    aspects: BTreeMap<String, String>,
    /// What was submitted.
    pub text: Option<String>,
    #[serde(skip)]
    remarks: String,
}

pub fn status(review: &Round) -> &'static str {
    match review.progress {
        Progress::Waiting => "waiting",
        Progress::Active => "pending",
        Progress::Withdrawn => "withdrawn",
        Progress::Answered(verdict, _) => verdict.into_str(),
    }
}

/// A reviewer's remarks, one to a line.
pub fn remarks(content: &Content, wording: Wording<'_>) -> String {
    let aspects = content.fields.iter().map(|(name, text)| format!("{name}: {text}"));
    let comments = content.comments.iter().map(|text| wording.say("brief-comment", &[("text", text)]));
    let suggestions = content.suggestions.iter().map(|text| wording.say("brief-suggestion", &[("text", text)]));
    comments.chain(aspects).chain(suggestions).collect::<Vec<_>>().join("\n")
}

impl ReviewView {
    pub fn of(state: &State<'_>, review: &Round) -> ReviewView {
        let given = verdicts::on(state, review);
        let content = given.as_ref().map(|given| given.answer.content.clone()).unwrap_or_default();
        ReviewView {
            id: review.id.to_string(),
            round: review.number,
            author: review.author.clone(),
            reviewer: given.as_ref().map_or(&review.reviewer, |given| &given.by).clone(),
            status: status(review),
            verdict: review.verdict(),
            shared_host: given.map(|given| given.shared_host),
            text: review.revision.text.and_then(|seq| state.content(seq).text),
            remarks: remarks(&content, Wording::ENGLISH),
            comments: content.comments,
            suggestions: content.suggestions,
            aspects: content.fields.into_iter().collect(),
        }
    }

    /// Every round of a task or a plan.
    pub fn rounds(state: &State<'_>, subject: &Subject) -> Vec<ReviewView> {
        rounds::all_on(state, subject).iter().map(|review| ReviewView::of(state, review)).collect()
    }
}

impl View for ReviewView {
    fn text(&self) -> String {
        let ReviewView { id, status, reviewer, .. } = self;
        match self.verdict {
            Some(_) => format!("{id}: {status} by {reviewer}\n{}", indent(&self.remarks)).trim_end().into(),
            None => format!("{id}: {status}, reviewer {reviewer}"),
        }
    }
}
