//! "Needs you" as lines of text, for `status` and the page.

use super::obligation::{ObligationView, Reader};
use super::warning::WarningView;
use crate::app::data;
use crate::app::view::View;
use crate::output::terminal::brief;
use daicho_journal::{AgentId, Team};
use daicho_projections::attention::alerts;
use daicho_projections::attention::needs::{Need, What};
use daicho_projections::messaging::inbox;
use daicho_projections::{Action, State};

/// How many of the operator's unread messages are quoted.
const QUOTED: usize = 5;
const QUOTE_WIDTH: usize = 160;
/// daicho's own texts end in the command to run, so they get more room.
const TEXT_WIDTH: usize = 500;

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
    match alerts::command(state, team) {
        None => Some(
            "no alert will reach you while you are away; set `notifier.alert_command` in daicho.yaml and run `daicho config apply`",
        ),
        Some(_) if alerts::is_failing(state) => {
            Some("no alert may reach you while you are away, as `alert_command` failed last time; see `daicho status`")
        }
        Some(_) => None,
    }
}
