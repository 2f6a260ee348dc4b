//! "Needs you" as items, for the digest and the page, and as the lines that `status` prints.

use super::obligation::{ObligationView, Reader};
use super::warning::WarningView;
use crate::app::data;
use crate::app::view::View;
use crate::output::terminal::brief;
use daicho_adapters::sys::shell;
use daicho_journal::{AgentId, Seq, Team, Timestamp};
use daicho_projections::attention::alerts;
use daicho_projections::attention::needs::{Need, What};
use daicho_projections::messaging::inbox;
use daicho_projections::queries::obligations::Matter;
use daicho_projections::{Action, State};
use serde::Serialize;

/// How many of the operator's unread messages are quoted.
const QUOTED: usize = 5;
const QUOTE_WIDTH: usize = 160;
/// daicho's own texts end in the command to run, so they get more room.
const TEXT_WIDTH: usize = 500;

#[derive(Serialize)]
pub struct NeedView {
    pub reason: String,
    /// Only a message from an agent has one.
    pub from: Option<AgentId>,
    pub text: String,
    /// An id that `why` takes.
    subject: Option<String>,
    /// What the operator runs to deal with it, or to find out more.
    command: String,
    seq: Seq,
    since: Timestamp,
}

impl NeedView {
    pub fn of(state: &State<'_>, team: &Team, need: &Need) -> NeedView {
        let is_message = matches!(need.what, What::Message) && !need.agent().is_system();
        let subject = match &need.what {
            What::Owed(owed) if owed.subject != Matter::Configuration => Some(owed.subject.to_string()),
            What::RedBase(run) | What::RunEnded(run) => Some(run.to_string()),
            What::Warning(warning) => Some(warning.id.to_string()),
            _ => None,
        };
        let command = match (&need.what, &subject) {
            (What::Owed(owed), _) => owed.call.to_string(),
            _ if need.ends_when_read() => Action::ReadInbox.call_by(team, &AgentId::operator()).to_string(),
            (What::MessageLoop(agent), _) => shell::join(["daicho", "resume", agent.as_str()]),
            (What::Held(..) | What::Stalled(_), _) => "daicho pane list".into(),
            (What::OverBudget(_), _) => "daicho usage".into(),
            (_, Some(subject)) => shell::join(["daicho", "why", subject]),
            (_, None) => "daicho status".into(),
        };
        NeedView {
            reason: need.reason().into(),
            from: is_message.then(|| need.agent().clone()),
            text: need.text(state, team, data::PHRASES),
            subject,
            command,
            seq: need.since.seq,
            since: need.since.at,
        }
    }
}

pub fn lines(state: &State<'_>, team: &Team, needs: &[Need], reader: Reader) -> Vec<String> {
    let quote = |need: &Need| {
        if let Some(question) = need.question(state, team, data::CATALOG.phrases) {
            return Some(format!("  {}", brief(&question, 2 * TEXT_WIDTH)));
        }
        let message = inbox::message(state, need.message?)?;
        Some(format!("  {}: {}", message.from, brief(message.content.headline(), QUOTE_WIDTH)))
    };
    let (unread, lasting): (Vec<&Need>, Vec<&Need>) = needs.iter().partition(|need| need.ends_when_read());
    let (mut lines, operator) = (Vec::new(), AgentId::operator());
    if !unread.is_empty() {
        let command =
            reader.sees_command_of(&operator).then(|| format!(": {}", Action::ReadInbox.call_by(team, &operator)));
        lines.push(format!("read {} unread{}", unread.len(), command.unwrap_or_default()));
        lines.extend(unread[unread.len().saturating_sub(QUOTED)..].iter().filter_map(|need| quote(need)));
    }
    for need in lasting {
        match &need.what {
            What::Owed(owed) => lines.extend([ObligationView::of(owed).line(reader)].into_iter().chain(quote(need))),
            What::Warning(warning) => lines.push(WarningView::of(state, warning).text()),
            _ => {
                let text = need.text(state, team, data::CATALOG.phrases);
                lines.push(brief(text.lines().next().unwrap_or_default(), TEXT_WIDTH));
            }
        }
    }
    lines
}

/// Why no alert would reach a person who is away, if none would.
pub fn why_unreachable(state: &State<'_>, team: &Team) -> Option<&'static str> {
    match alerts::command(team) {
        None => Some(
            "no alert will reach you while you are away; set `notifier.alert_command` in daicho.yaml and run `daicho config apply`",
        ),
        Some(_) if alerts::is_failing(state) => {
            Some("no alert may reach you while you are away, as `alert_command` failed last time; see `daicho status`")
        }
        Some(_) => None,
    }
}
