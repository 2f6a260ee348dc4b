//! Each event in words. The actor comes before the sentence.

use super::terminal::{brief, count, fitness_text, list};
use daicho_journal::{Decimal, Event, Fact, Purpose, ResetMethod, ReturnCause, Verdict};
use daicho_projections::usage::totals::Scope;

const QUOTE_WIDTH: usize = 100;

fn line(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Wake => "a wake-up",
        Purpose::Reminder => "a reminder",
        Purpose::Notice => "a notice",
        Purpose::Reset => "a reset command",
        Purpose::Exit => "the exit command",
        Purpose::FollowUp => "a first prompt",
    }
}

fn return_cause(cause: ReturnCause) -> &'static str {
    match cause {
        ReturnCause::Empty => "it changes nothing",
        ReturnCause::Incomplete => "no whole snapshot of it can be taken",
        ReturnCause::Checks => "its checks failed",
        ReturnCause::RedBase => "its checks fail as they do on the base",
        ReturnCause::Conflict => "it conflicts with the branch",
        ReturnCause::MergedChecks => "its checks failed once it was merged",
    }
}

/// What was done, without what was written.
pub fn deed(event: &Event) -> String {
    match &event.fact {
        Fact::JournalCreated { .. } => "created the journal".into(),
        Fact::TeamConfigured { team } => {
            format!("configured the team: preset {}, {}", team.preset, count(team.agents.len(), "agent"))
        }
        Fact::LossAccepted { .. } => "accepted the loss of events".into(),
        Fact::ContentRedacted { events } => format!("masked a text in {}", count(events.len(), "event")),
        Fact::RuleRefused { rules, command, .. } => format!("was refused `{command}` by {}", list(rules)),
        Fact::RuleWarned { rule, .. } => format!("broke the rule {rule}"),
        Fact::MessageSent { id, to, r#type, .. } => format!("sent {type} {id} to {to}"),
        Fact::MessageRead { ids, .. } => format!("read {}", count(ids.len(), "message")),
        Fact::MessageArchived { ids, .. } => format!("archived {}", count(ids.len(), "message")),
        Fact::QuestionAsked { question, to, task, run, .. } => {
            let subject = task.as_ref().map(ToString::to_string).or(run.as_ref().map(ToString::to_string));
            format!(
                "asked {to} the question {question}{}",
                subject.map(|id| format!(" about {id}")).unwrap_or_default()
            )
        }
        Fact::QuestionAnswered { question, .. } => format!("answered {question}"),
        Fact::QuestionAssumed { question, .. } => format!("assumed the default of {question}"),
        Fact::QuestionWithdrawn { question, .. } => format!("withdrew {question}, as its work has ended"),
        Fact::RunOpened { run, .. } => format!("opened run {run}"),
        Fact::RunImplied { run } => format!("noted run {run}, which has no request"),
        Fact::RunEdited { run } => format!("reworded run {run}"),
        Fact::RunAmended { run } => format!("amended the request of {run}"),
        Fact::RunQueued { run, after } => format!("queued run {run} behind {after}"),
        Fact::RunReleased { run } => format!("took run {run} out of the queue"),
        Fact::RunStarted { run } => format!("started run {run}"),
        Fact::RunPaused { run } => format!("paused run {run}"),
        Fact::RunClosed { run } => format!("closed run {run}"),
        Fact::RunCancelled { run } => format!("cancelled run {run}"),
        Fact::PlanSubmitted { plan, revision, runs, .. } => {
            format!("submitted {plan}, revision {revision}, for {}", list(runs))
        }
        Fact::TaskCreated { task, depends_on, redo_of, .. } => {
            let redo = redo_of.as_ref().map(|earlier| format!(" as a redo of {earlier}")).unwrap_or_default();
            let after = if depends_on.is_empty() { String::new() } else { format!(", to follow {}", list(depends_on)) };
            format!("created {task}{redo}{after}")
        }
        Fact::TaskEdited { task, .. } => format!("edited {task}"),
        Fact::TaskAssigned { task, assignee } => format!("assigned {task} to {assignee}"),
        Fact::TaskClaimed { task } => format!("claimed {task}"),
        Fact::TaskDeferred { task } => format!("held {task} until its prerequisites are done"),
        Fact::TaskBlocked { task } => format!("marked {task} blocked"),
        Fact::TaskUnblocked { task } => format!("unblocked {task}"),
        Fact::TaskReleased { task } => format!("handed {task} to its assignee"),
        Fact::TaskStarted { task } => format!("started {task}"),
        Fact::TaskReturned { task } => format!("returned {task} to its assignee"),
        Fact::TaskSubmitted { task } => format!("put {task} in review"),
        Fact::TaskCompleted { task } => format!("marked {task} done"),
        Fact::TaskFailed { task } => format!("marked {task} failed"),
        Fact::TaskCancelled { task } => format!("cancelled {task}"),
        Fact::TaskReopened { task } => format!("reopened {task}"),
        Fact::BranchStarted { run, branch, base, .. } => {
            format!("started the branch {branch} of {run} at {}", base.short())
        }
        Fact::WorktreePrepared { agent, task, review: None, .. } => format!("prepared {agent}'s worktree for {task}"),
        Fact::WorktreePrepared { agent, review: Some(review), .. } => {
            format!("prepared {agent}'s worktree for {review}")
        }
        Fact::WorktreeSaved { agent, tree, .. } => format!("saved {agent}'s worktree as the tree {}", tree.short()),
        Fact::ChangeReported { task, tree, files, .. } => {
            format!("took the snapshot {} of {task}, which changes {}", tree.short(), count(*files as usize, "file"))
        }
        Fact::ChecksRan { run, task, tree, checks, .. } => {
            let subject = task.as_ref().map_or(format!("the base of {run}"), ToString::to_string);
            let endings = checks
                .iter()
                .map(|check| format!("{} {}", check.name, if check.passed() { "passed" } else { "failed" }));
            format!("checked the tree {} of {subject}: {}", tree.short(), list(endings))
        }
        Fact::ChangeReturned { task, cause, .. } => format!("gave {task} back, as {}", return_cause(*cause)),
        Fact::LandingStarted { task, branch, .. } => format!("began to land {task} on {branch}"),
        Fact::LandingAbandoned { task } => format!("left the branch as it was for {task}"),
        Fact::ChangeLanded { task, branch, commit: Some(commit), .. } => {
            format!("landed {task} on {branch} as {}", commit.short())
        }
        Fact::ChangeLanded { task, branch, commit: None, .. } => {
            format!("accepted {task}, which adds nothing to {branch}")
        }
        Fact::CodeHeld { run, task } => {
            format!("could not go on with {}", task.as_ref().map_or(run.to_string(), ToString::to_string))
        }
        Fact::ResultReported { task, outcome, .. } => format!("reported {task} {outcome}"),
        Fact::ReviewRequested { review, reviewer, .. } => format!("asked {reviewer} to review {review}"),
        Fact::ReviewStarted { review, .. } => format!("handed {review} to its reviewer"),
        Fact::ReviewWithdrawn { review, .. } => format!("withdrew {review} from review"),
        Fact::ReviewEscalated { review, rounds, .. } => {
            format!("passed {review} to the operator after {}", count(*rounds as usize, "round"))
        }
        Fact::VerdictGiven { review, verdict, shared_host, .. } => {
            format!(
                "gave {review} the verdict {verdict}{}",
                if *shared_host { " (same host agent as its author)" } else { "" }
            )
        }
        Fact::WarningRaised { warning, level, task, path, line, .. } => {
            let place = path.as_ref().map(|path| format!(" on {path}, line {}", line.unwrap_or(1)));
            format!(
                "raised the {level} {warning}{}",
                place.or(task.as_ref().map(|task| format!(" on {task}"))).unwrap_or_default()
            )
        }
        Fact::WarningTriaged { warning, remediation, .. } if remediation.is_empty() => format!("triaged {warning}"),
        Fact::WarningTriaged { warning, remediation, .. } => {
            format!("triaged {warning}, to be fixed by {}", list(remediation))
        }
        Fact::ConfigProposed { .. } => "proposed a change of configuration".into(),
        Fact::ConfigRejected { proposal } => format!("rejected the proposal of event {proposal}"),
        Fact::InstructionsUpdated { roles, .. } => {
            format!("updated the instructions of {}", if roles.is_empty() { "every role".into() } else { list(roles) })
        }
        Fact::TaskProfiled { task, flags, .. } => format!(
            "set the notes and flags of {task} ({})",
            if flags.is_empty() { "no flag".into() } else { list(flags) }
        ),
        Fact::TaskFiled { task, path } => format!("found {task} in {path}"),
        Fact::DeclarationMade { team, role, task, action } => {
            format!(
                "declared {action} as {team}/{role}{}",
                task.as_ref().map(|task| format!(" on {task}")).unwrap_or_default()
            )
        }
        Fact::HandoffMade { task, to, amends: Some(_), .. } => format!("amended its handoff of {task} to {to}"),
        Fact::HandoffMade { task, to, .. } => format!("handed {task} to {to}"),
        Fact::PlaybookSubmitted { playbook, round, reviewer, .. } => {
            format!("asked {reviewer} to review {playbook}, round {round}")
        }
        Fact::EvidenceRecorded { item, kind, exit, timed_out, passed, .. } => {
            let (item, kind) = (
                item.map_or("the summary".into(), |item| format!("item {item}")),
                kind.map(|kind| format!("{kind} ")).unwrap_or_default(),
            );
            let end = exit.map_or(if *timed_out { "timed out" } else { "ended by a signal" }.into(), |exit| {
                format!("exit {exit}")
            });
            format!("ran {kind}evidence for {item}, which {} ({end})", if *passed { "passed" } else { "failed" })
        }
        Fact::PlaybookJudged { playbook, round, verdict, shared_host, reopened, .. } => {
            let verdict =
                if *verdict == Verdict::Ok { "PASS".into() } else { format!("FAIL, reopening {}", list(reopened)) };
            format!(
                "gave round {round} of {playbook} a {verdict}{}",
                if *shared_host { " (same host agent as its author)" } else { "" }
            )
        }
        Fact::EvidenceWaived { evidence, .. } => format!("replaced the failed evidence of event {evidence}"),
        Fact::PlaybookMoved { playbook, from } => format!("found that {playbook} continues the review of {from}"),
        Fact::PlaybookArchived { playbook, to } => format!("archived {playbook} as {to}"),
        Fact::WarningResolved { warning, .. } => format!("resolved {warning}"),
        Fact::PersonaDefined { persona, outdated: true, .. } => {
            format!("described the persona {persona} from an old copy, which leaves its figures as they are")
        }
        Fact::PersonaDefined { persona, .. } => format!("defined the persona {persona}"),
        Fact::PersonaEvolved { persona, run, tasks, profile, .. } => {
            let fitness = fitness_text(profile.fitness.map(Decimal::get));
            format!(
                "evolved {persona} by {} of {run}: fitness {fitness}, trust {}",
                count(*tasks as usize, "result"),
                profile.trust
            )
        }
        Fact::PersonaRetired { persona } => format!("retired the persona {persona}"),
        Fact::TrustChanged { persona, trust } => format!("set the trust of {persona} to {trust}"),
        Fact::SnapshotTaken { persona, generation } => format!("kept generation {generation} of {persona}"),
        Fact::EvolutionConfigured { .. } => "changed the settings of evolution".into(),
        Fact::TaskPlaced { task, wave, risk, .. } => format!("placed {task} in wave {wave}, at {risk} risk"),
        Fact::ResultGraded { task, persona, status, quality, .. } => {
            format!("credited {task} to {persona}: {status}{}", quality.map(|it| format!(", {it}")).unwrap_or_default())
        }
        Fact::ResultCredited { task, agent, persona, status, quality, .. } => {
            let grade = quality.map(|it| format!(", {it}")).unwrap_or_default();
            format!("credited {task} to {}: {status}{grade}", persona.as_ref().unwrap_or(agent))
        }
        Fact::TrustApplied { task, change: Some(change) } => format!("moved trust by {change:+} for {task}"),
        Fact::TrustApplied { task, change: None } => format!("left trust as it was, as {task} had been counted"),
        Fact::PersonaImplied { persona } => format!("began to score {persona} under its own name"),
        Fact::PersonaAttached { persona, agent, .. } => format!("gave the persona {persona} the history of {agent}"),
        Fact::RunEvolved { run, .. } => format!("evolved run {run}"),
        Fact::RunRecounted { run, .. } => format!("counted what has changed in run {run}"),
        Fact::ExampleAdded { domain, name, .. } => format!("kept the few-shot {domain}/{name}"),
        Fact::ExampleDropped { domain, name } => format!("dropped the few-shot {domain}/{name}"),
        Fact::FileCaptured { path, readable } | Fact::FilePatched { path, readable } => {
            format!("saved {path}{}", if *readable { "" } else { ", which cannot be read" })
        }
        Fact::FileRejected { path } => format!("set aside that version of {path}"),
        Fact::FileRemoved { path } => format!("let go of {path}"),
        Fact::SlotCleared { slot, agent } => {
            let owner = agent.as_ref().map_or("the".into(), |agent| format!("{agent}'s"));
            format!("cleared {owner} {} slot", slot.into_str().replace('_', " "))
        }
        Fact::DeliveryPaused { agents } => format!("paused {}", list(agents)),
        Fact::DeliveryResumed { agents } => format!("resumed {}", list(agents)),
        Fact::AlertStarted { item } => format!("started the alert command for {item}"),
        Fact::AlertEnded { item, ok: true } => format!("sent the alert for {item}"),
        Fact::AlertEnded { item, ok: false } => format!("could not send the alert for {item}"),
        Fact::NoticePosted { to } => format!("queued a line for {to}'s pane"),
        Fact::ResetRequested { agent, method, cli, model, .. } => {
            let target: Vec<&String> = cli.iter().chain(model).collect();
            let target = if target.is_empty() { String::new() } else { format!(" to {}", list(&target)) };
            let what = match method {
                ResetMethod::Context => "context reset",
                ResetMethod::Model => "model switch",
                ResetMethod::Restart => "restart",
            };
            format!("queued a {what} of {agent}{target}, for when it is idle")
        }
        Fact::ResetCancelled { agent, .. } => format!("called off the reset of {agent}"),
        Fact::AgentLaunched { agent, cli, .. } => format!("launched {cli} for {agent}"),
        Fact::ConversationIdentified { agent, id, resumed: true, .. } => format!("resumed {agent}'s conversation {id}"),
        Fact::ConversationIdentified { agent, id, .. } => format!("noted that {agent} is in conversation {id}"),
        Fact::DeliveryStarted { agent, purpose, .. } => format!("began typing {} for {agent}", line(*purpose)),
        Fact::DeliverySubmitted { agent, purpose, .. } => format!("submitted {} to {agent}", line(*purpose)),
        Fact::DeliveryFailed { agent, .. } => format!("could not get through to {agent}"),
        Fact::DeliveryHeld { agent, reason, .. } => format!("held a delivery to {agent} ({reason})"),
        Fact::DeliveryEscalated { agent, reason, .. } => format!("told the operator that {agent} is held ({reason})"),
        Fact::DeliveryAbandoned { agent, .. } => format!("stopped reminding {agent}, and told the operator"),
        Fact::LimitReached { agent, .. } => format!("found {agent} at a usage limit"),
        Fact::LimitEnded { agent } => format!("stopped holding {agent} for its usage limit"),
        Fact::UsageBooked { agent, model: Some(model), tokens, .. } => {
            format!("booked {} input and {} output tokens of {model} for {agent}", tokens.input, tokens.output)
        }
        Fact::UsageBooked { agent, skipped: 0, .. } => format!("found no new tokens in {agent}'s record"),
        Fact::UsageBooked { agent, .. } => format!("could not understand some tokens in {agent}'s record"),
        Fact::UsageUnreadable { agent, .. } => format!("could not read {agent}'s tokens"),
        fact @ Fact::BudgetReached { .. } => format!("held the work of {} at its budget", list(Scope::all_of(fact))),
        fact @ Fact::BudgetLifted { .. } => format!("ended the budget's hold on {}", list(Scope::all_of(fact))),
        Fact::DeliveryHooked { .. } => "was kept going by its stop hook".into(),
    }
}

/// The beginning of what was written, if that is worth showing.
pub fn quote(event: &Event) -> Option<String> {
    let content = &event.content;
    let remarks = || {
        let aspects = content.fields.iter().map(|(_, text)| text);
        content.comments.iter().chain(&content.suggestions).chain(aspects).cloned().collect::<Vec<_>>().join(" / ")
    };
    let quote = match event.fact {
        Fact::TeamConfigured { .. }
        | Fact::ConfigProposed { .. }
        | Fact::PlaybookSubmitted { .. }
        | Fact::FileCaptured { .. }
        | Fact::FilePatched { .. } => String::new(),
        Fact::VerdictGiven { .. } | Fact::PlaybookJudged { .. } | Fact::TaskReopened { .. } => {
            brief(&remarks(), QUOTE_WIDTH)
        }
        // Each rule has a line, which may end in a command.
        Fact::RuleRefused { .. } => {
            brief(&content.text.as_deref().unwrap_or_default().replace('\n', " | "), 3 * QUOTE_WIDTH)
        }
        Fact::RuleWarned { .. } | Fact::WarningRaised { .. } | Fact::EvidenceWaived { .. } => {
            brief(content.text.as_deref().unwrap_or_default(), 3 * QUOTE_WIDTH)
        }
        _ => brief(content.title.as_deref().or(content.text.as_deref()).unwrap_or_default(), QUOTE_WIDTH),
    };
    Some(quote).filter(|quote| !quote.is_empty())
}

/// What was done, and the beginning of what was written.
pub fn of(event: &Event) -> String {
    quote(event).map_or_else(|| deed(event), |quote| format!("{}: {quote}", deed(event)))
}
