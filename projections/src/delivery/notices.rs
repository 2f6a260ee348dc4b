//! A caller's own text, typed into an agent's pane as one line. It is settled once submitted.
//!
//! A notice stands in for the wake-up of everything that the agent owes when it is posted, so nobody is woken twice
//! for one step. Post it last, in the same transaction as the step.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_text};
use crate::kernel::text::shorten;
use crate::messaging;
use daicho_journal::{AgentId, Content, Fact, Seq, Team};

/// Claude Code folds a paste of about 800 characters into a placeholder, which cannot be checked before Enter.
const LONGEST: usize = 600;

/// The roster agent in whose pane `name` is reached.
pub(crate) fn pane_owner(team: &Team, name: &AgentId) -> Decided<AgentId> {
    team.host_of(name).filter(|agent| agent.cli.is_some()).map(|agent| agent.name.clone()).ok_or_else(|| {
        let hint = "give it a `cli` in daicho.yaml and run `daicho config apply`";
        Rejection::invalid(ErrorCode::NoPane, format!("{name} does not run in a pane"), hint)
    })
}

/// Queues `text` for `to`.
pub fn post(ctx: &mut DecisionContext<'_>, to: &AgentId, text: &str) -> Decided<Seq> {
    // What follows from the steps before is among what the notice stands in for.
    ctx.settle();
    let to = pane_owner(&ctx.team, to)?;
    let content = typable(ctx, &to, text)?;
    Ok(ctx.emit(Fact::NoticePosted { to }, content))
}

/// The content for a text that is to be typed. One that is too long goes to the inbox, and its start is typed.
pub(crate) fn typable(ctx: &mut DecisionContext<'_>, to: &AgentId, text: &str) -> Decided<Content> {
    let line = one_line(text);
    require_text("the text to type", Some(&line), "\"Read your task file.\"")?;
    if line.chars().count() <= LONGEST {
        return Ok(Content::text(text));
    }
    let message = messaging::new_message(ctx, to.clone(), "notice", None);
    ctx.emit(message, Content::text(text));
    let start = shorten(&line, LONGEST / 3);
    Ok(Content::text(ctx.say("notice-cut", &[("start", &start)])))
}

/// The text without line breaks, control characters, or characters that hide or reorder others.
pub(crate) fn one_line(text: &str) -> String {
    let invisible = |c: &char| matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
    let visible: String =
        text.chars().filter(|c| !invisible(c)).map(|c| if c.is_control() { ' ' } else { c }).collect();
    visible.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One line that no agent CLI takes for a command, and whose Enter no completion menu takes.
pub fn safe_line(text: &str) -> String {
    let mut line = one_line(text);
    let quits = ["exit", "quit"].iter().any(|word| line.eq_ignore_ascii_case(word));
    if quits || line.starts_with(['/', '!', '#', '@', '$', '&', '?', ':', '>']) {
        line.insert_str(0, "Note: ");
    }
    let last = line.rsplit(' ').next().unwrap_or_default();
    if last.starts_with(['/', '#', '$', ':']) || last.contains('@') || last.ends_with('\\') {
        line.push_str(" .");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::safe_line;

    #[test]
    fn a_typed_line_is_never_a_command_a_completion_or_a_keystroke() {
        for (text, line) in [
            ("-rf is literal", "-rf is literal"),
            ("計画を\r\n確認\u{1b}[201~\u{3}", "計画を 確認 [201~"),
            ("\u{feff} /clear now", "Note: /clear now"),
            ("!rm -rf x", "Note: !rm -rf x"),
            ("exit", "Note: exit"),
            ("see @src", "see @src ."),
            ("costs $HOME", "costs $HOME ."),
            ("in C:\\dir\\", "in C:\\dir\\ ."),
        ] {
            assert_eq!(safe_line(text), line);
            assert_eq!(safe_line(line), line);
        }
    }
}
