//! A run with its plan and its tasks, as `run show` gives it.

use crate::app::data::PHRASES;
use crate::app::view::View;
use crate::app::views::question::QuestionView;
use crate::app::views::review::ReviewView;
use crate::app::views::run::{self, FiguresView, RunView};
use crate::app::views::task::TaskView;
use crate::output::terminal::indent;
use daicho_adapters::dialects;
use daicho_journal::Team;
use daicho_projections::State;
use daicho_projections::code::branches;
use daicho_projections::personas::grades::Figures;
use daicho_projections::questions;
use daicho_projections::review::account::Account;
use daicho_projections::review::rounds;
use daicho_projections::work::{runs, tasks};
use serde::{Serialize, Serializer};

#[derive(Serialize)]
pub struct RunDetailView {
    #[serde(flatten)]
    run: RunView,
    /// What its request says beside its text.
    #[serde(serialize_with = "by_name")]
    fields: Vec<(String, String)>,
    /// Where its work lands.
    branch: Option<String>,
    tasks: Vec<TaskView>,
    figures: FiguresView,
    /// The rounds of its plan.
    reviews: Vec<ReviewView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    questions: Vec<QuestionView>,
    account: Account,
    #[serde(skip)]
    language: String,
}

fn by_name<S: Serializer>(fields: &[(String, String)], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, text)| (name, text)))
}

impl View for RunDetailView {
    fn text(&self) -> String {
        let run = &self.run;
        let mut lines = vec![format!("{}: {}", run.id, run.status_text())];
        let followed = run.after.as_ref().filter(|_| run.status != runs::RunStatus::Queued);
        lines.extend(followed.map(|earlier| format!("after: {earlier}")));
        lines.extend(self.branch.as_ref().map(|branch| format!("branch: {branch}")));
        let request = run.requested_by.as_ref().zip(run.text.as_ref());
        lines.extend(request.map(|(requester, text)| format!("request from {requester}:\n{}", indent(text))));
        lines.extend((!self.fields.is_empty()).then(|| indent(&run::fields_text(&self.fields))));
        let plan = run.plan.as_ref().and_then(|plan| plan.text.as_ref());
        lines.extend(plan.map(|text| format!("plan:\n{}", indent(text))));
        lines.extend(self.reviews.iter().map(View::text));
        lines.push(self.tasks.text());
        lines.extend(self.questions.iter().map(View::text));
        lines.extend((!self.tasks.is_empty()).then(|| self.account.summary(PHRASES, &self.language)));
        lines.extend(self.account.details(PHRASES, &self.language));
        lines.join("\n")
    }
}

impl RunDetailView {
    pub fn of(state: &State<'_>, team: &Team, run: &runs::Run) -> RunDetailView {
        RunDetailView {
            run: RunView::of(state, run),
            fields: run.request.map(|seq| dialects::request_fields(&state.content(seq))).unwrap_or_default(),
            branch: branches::of_run(state, &run.id).map(|branch| branch.name),
            tasks: TaskView::list(state, &tasks::of_run(state, &run.id)),
            questions: QuestionView::list(state, &questions::of_run(state, &run.id)),
            figures: FiguresView::of(&Figures::of(state, &run.id)),
            reviews: rounds::of_run(state, run)
                .map(|plan| ReviewView::rounds(state, &plan.subject))
                .unwrap_or_default(),
            account: Account::of(state, team, run),
            language: team.language.clone(),
        }
    }
}
