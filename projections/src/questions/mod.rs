//! Questions, their answers, and the defaults that are assumed when no answer comes in time.

mod decisions;
mod records;

pub use decisions::{Asking, Fallback, answer, ask, assume_overdue};
pub(crate) use records::fold;
pub use records::{Question, QuestionStatus, Wording, get, next_deadline, of_run, of_task, open};

pub(crate) use records::{About, Open};
