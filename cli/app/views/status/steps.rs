//! What daicho itself has yet to do about code.

use daicho_journal::{RunId, TaskId, Team};
use daicho_projections::State;
use daicho_projections::code::branches;
use daicho_projections::queries::code_steps::{self, CodeStep};
use serde::Serialize;

#[derive(Serialize)]
pub struct StepView {
    step: String,
    run: RunId,
    task: Option<TaskId>,
    /// Why the latest attempt failed.
    held: Option<String>,
}

impl StepView {
    pub fn list(state: &State<'_>, team: &Team) -> Vec<StepView> {
        let view = |step: CodeStep| StepView {
            step: step.describe(),
            run: step.run(),
            task: step.task().cloned(),
            held: branches::hold(state, &step.run(), step.task()).and_then(|hold| state.content(hold.0.seq).text),
        };
        code_steps::due(state, team).into_iter().map(view).collect()
    }

    pub fn line(&self) -> String {
        self.held.as_ref().map_or(self.step.clone(), |cause| format!("{}; held: {cause}", self.step))
    }
}
