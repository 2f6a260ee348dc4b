//! Asking, answering, and going on with a default.

use super::records::{self, DEFAULT_FIELD, Question, QuestionStatus};
use crate::kernel::action::Action;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_own_words, require_text};
use crate::kernel::state::State;
use crate::messaging;
use crate::review::rounds::{self, Progress};
use crate::team::roster;
use crate::work::tasks::{self, Task};
use crate::work::{self, queues, runs};
use daicho_journal::{Content, Fact, QuestionId, RunId, TaskId};
use std::time::Duration;

const MOST_OPTIONS: usize = 20;
const LONGEST_WAIT_DAYS: u64 = 365;

#[derive(Clone, Debug, Default)]
pub struct Asking {
    pub text: String,
    pub to: String,
    pub task: Option<String>,
    pub run: Option<String>,
    pub options: Vec<String>,
    pub fallback: Option<Fallback>,
}

/// What is assumed if no answer has come `after` that long.
#[derive(Clone, Debug)]
pub struct Fallback {
    pub text: String,
    pub after: Duration,
}

fn only<T>(mut candidates: Vec<T>) -> Option<T> {
    candidates.pop().filter(|_| candidates.is_empty())
}

/// What the asker is busy with, where that leaves no doubt: its task, what it is reviewing, or the team's one run.
fn present_subject(ctx: &DecisionContext<'_>) -> (Option<TaskId>, Option<RunId>) {
    let (state, me) = (&ctx.state, &ctx.actor.name);
    if me.is_operator() {
        return (None, None);
    }
    let (in_hand, others): (Vec<Task>, Vec<Task>) = queues::line(state, me).into_iter().partition(|task| task.released);
    let blocked = || only(others.into_iter().filter(Task::is_stuck).collect());
    let own = if in_hand.is_empty() { blocked() } else { only(in_hand) };
    let mut judged = rounds::pending(state);
    judged.retain(|round| round.reviewer == *me && round.progress == Progress::Active);
    let round = only(judged);
    match own.map(|task| task.id).or_else(|| round.as_ref()?.subject.task()) {
        Some(task) => (Some(task.clone()), Some(task.run())),
        None => (None, round.and_then(|round| only(round.runs)).or_else(|| Some(only(runs::active(state))?.id))),
    }
}

fn subject(ctx: &DecisionContext<'_>, asking: &Asking) -> Decided<(Option<TaskId>, Option<RunId>)> {
    if let Some(typed) = &asking.task {
        let task = tasks::find(&ctx.state, typed, Some(&ctx.actor.name))?;
        // Its lead may need an answer to decide what becomes of a task that has failed.
        if !tasks::is_open(&ctx.state, &task.id) {
            task.require_live(&ctx.team, &ctx.actor)?;
        }
        return Ok((Some(task.id.clone()), Some(task.id.run())));
    }
    let Some(typed) = &asking.run else { return Ok(present_subject(ctx)) };
    let run = runs::find(&ctx.state, typed)?;
    run.require_open().map(|()| (None, Some(run.id)))
}

pub fn ask(ctx: &mut DecisionContext<'_>, asking: Asking) -> Decided<QuestionId> {
    let bad = |message: String, hint: &str| Err(Rejection::invalid(ErrorCode::BadQuestion, message, hint));
    require_text("the question", Some(&asking.text), "daicho ask \"TEXT\"")?;
    let to = roster::find(&ctx.team, &asking.to)?;
    if to == ctx.me() {
        return bad(format!("{to} cannot put a question to itself"), "name who is to answer with `--to AGENT`");
    }
    if asking.options.len() > MOST_OPTIONS {
        return bad(format!("a question has at most {MOST_OPTIONS} options"), "offer the likeliest ones");
    }
    asking.options.iter().try_for_each(|option| require_text("an option", Some(option), "--option \"TEXT\""))?;
    if let Some(Fallback { text, after }) = &asking.fallback {
        require_text("the default", Some(text), "--default \"TEXT\"")?;
        if after.as_secs() > LONGEST_WAIT_DAYS * 86_400 {
            return bad(format!("`--after` can be at most {LONGEST_WAIT_DAYS} days"), "give a shorter `--after`");
        }
    }
    let (question, (task, run)) = (records::next_id(&ctx.state), subject(ctx, &asking)?);
    let deadline = asking.fallback.as_ref().map(|fallback| (ctx.now.utc() + fallback.after).into());
    let fields = Vec::from_iter(asking.fallback.map(|fallback| (DEFAULT_FIELD.into(), fallback.text)));
    let content = Content { suggestions: asking.options, fields, ..Content::text(asking.text) };
    ctx.emit(Fact::QuestionAsked { question: question.clone(), to, task, run, deadline }, content);
    Ok(question)
}

fn unknown(state: &State<'_>, message: String) -> Rejection {
    let open: Vec<String> = records::open(state).iter().rev().take(10).map(|it| it.id.to_string()).collect();
    let hint = if open.is_empty() { "none is open".into() } else { format!("these are open: {}", open.join(", ")) };
    Rejection::invalid(ErrorCode::UnknownQuestion, message, hint)
}

/// Answers a question, given by its own id or its task's. A task that was reported as blocked counts as one.
pub fn answer(ctx: &mut DecisionContext<'_>, typed: &str, text: &str) -> Decided<()> {
    require_own_words("the answer", Some(text), &Action::Answer(typed.into()))?;
    if let Some(question) = records::get(&ctx.state, &QuestionId::new(typed.to_uppercase())) {
        return answer_question(ctx, question, text);
    }
    let task = tasks::find(&ctx.state, typed, None).map_err(|rejection| match rejection {
        Rejection::Invalid { code: ErrorCode::AmbiguousTask, .. } => rejection,
        _ => unknown(&ctx.state, format!("there is no question {typed:?}")),
    })?;
    let open: Vec<Question> = records::of_task(&ctx.state, &task.id).into_iter().filter(Question::is_open).collect();
    match (open.as_slice(), &task.assignee) {
        ([question], _) => answer_question(ctx, question.clone(), text),
        ([], Some(holder)) if task.is_stuck() => {
            work::assign(ctx, &task, holder.as_str())?;
            let text = ctx.say("block-answered", &[("task", &task.id), ("agent", &ctx.me()), ("answer", &text)]);
            messaging::tell(ctx, holder, "answer", Some(&task.id), text);
            Ok(())
        }
        ([], _) => Err(unknown(&ctx.state, format!("{} is not blocked, and has no open question", task.id))),
        _ => Err(unknown(&ctx.state, format!("{} has several open questions, so give the id of one", task.id))),
    }
}

fn answer_question(ctx: &mut DecisionContext<'_>, question: Question, text: &str) -> Decided<()> {
    let ended = match question.status() {
        QuestionStatus::Open | QuestionStatus::Assumed => None,
        QuestionStatus::Answered => Some("has its answer already"),
        QuestionStatus::Withdrawn => Some("ended with the work that it was about"),
    };
    let Question { id, task, run, asked, .. } = question;
    if let Some(how) = ended {
        let hint = format!("see `daicho why {id}`; to say more: {}", Action::Send { to: asked.by });
        return Err(Rejection::invalid(ErrorCode::QuestionEnded, format!("{id} {how}"), hint));
    }
    ctx.emit(Fact::QuestionAnswered { question: id, task, run }, Content::text(text));
    Ok(())
}

/// Records the default of each question whose deadline has passed.
pub fn assume_overdue(ctx: &mut DecisionContext<'_>) {
    for question in records::open(&ctx.state) {
        if question.deadline.is_some_and(|deadline| deadline <= ctx.now) {
            let content = Content { text: question.wording(&ctx.state).default, ..Content::NONE };
            let fact = Fact::QuestionAssumed { question: question.id, task: question.task, run: question.run };
            ctx.as_system(|ctx| ctx.emit(fact, content));
        }
    }
}
