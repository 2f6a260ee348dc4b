//! `dashboard.md`, in BANK's or shogun's layout. daicho keeps to a marked block, and the rest is the team's.

use super::Schema;
use super::report::SKILL;
use crate::dialects::BOARD;
use crate::dialects::projection::View;
use daicho_journal::{AgentId, Role};
use daicho_projections::attention::needs::{self, What};
use daicho_projections::messaging::inbox;
use daicho_projections::queries::changes::touched;
use daicho_projections::queries::read_ahead;
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::work::{queues, results, runs};
use daicho_projections::{Slot, abbreviate};

/// A line that Markdown shows as it is, and that can end neither a table cell nor the block.
/// An `_` inside a word, as in `cmd_001`, means nothing and stays.
fn escape(line: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let follows_number = || !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit());
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' => true,
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '&' => after.starts_with(|c: char| c == '#' || c.is_ascii_alphanumeric()),
            '#' | '>' | '-' | '+' => before.is_empty(),
            // A bare address would become a link.
            ':' => after.starts_with("//"),
            '.' if before.ends_with("www") => true,
            '.' | ')' => follows_number() && (after.is_empty() || after.starts_with(' ')),
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\'));
        escaped.push(c);
    }
    escaped.replace('<', "&lt;")
}

/// The same, but for its code spans, in which daicho gives commands. Markdown reads nothing inside those.
fn escape_around_code(line: &str) -> String {
    if line.contains("``") || line.matches('`').count() % 2 == 1 {
        return escape(line);
    }
    let piece = |(index, piece): (usize, &str)| if index % 2 == 1 { piece.replace('<', "&lt;") } else { escape(piece) };
    line.split('`').enumerate().map(piece).collect::<Vec<_>>().join("`")
}

fn brief(text: &str) -> String {
    escape(&short_line(text))
}

fn brief_by(author: &AgentId, text: &str) -> String {
    if author.is_system() { escape_around_code(&short_line(text)) } else { brief(text) }
}

fn short_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.take(200).collect::<Vec<_>>().join(" ");
    abbreviate(&line, 240)
}

fn needs_human(view: &View<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for need in needs::all(view.state, view.team) {
        let message = need.message.and_then(|seq| inbox::message(view.state, seq));
        lines.extend(message.map(|it| format!("{}: {}", it.from, brief_by(&it.from, it.content.headline()))));
        lines.extend(need.question(view.state, view.team, view.phrases).as_deref().map(brief));
        match &need.what {
            What::Owed(owed) => lines.push(format!("{}: `{}`", owed.subject, owed.call)),
            What::Warning(warning) => {
                let place = format!("{}:{}", warning.path.as_deref().unwrap_or_default(), warning.line.unwrap_or(1));
                let summary = brief_by(&warning.raised.by, view.state.content(warning.raised.seq).headline());
                lines.push(format!("{} {}: {summary}", warning.id, brief(&place)));
            }
            _ if need.message.is_some() => {}
            _ => lines.push(brief_by(&AgentId::system(), &need.text(view.state, view.team, view.phrases))),
        }
    }
    lines
}

fn in_progress(view: &View<'_>) -> Vec<String> {
    let open = tasks::open(view.state);
    let headline = |seq| brief(view.state.content(seq).headline());
    let runs = runs::open(view.state)
        .into_iter()
        .filter_map(|run| Some(format!("{} ({}): {}", run.id, run.status, headline(run.request?))));
    let tasks = open.iter().map(|task| {
        let assignee = task.assignee.as_ref().map_or("-", AgentId::as_str);
        format!("{} ({assignee}, {}): {}", task.id, task.status, headline(task.described))
    });
    runs.chain(tasks).collect()
}

pub(super) fn render(view: &View<'_>, schema: Schema) -> String {
    let layout = if schema == Schema::Bank { "bank" } else { "shogun" };
    let say = |name: &str| view.phrases.say(&view.team.language, &format!("{layout}-board-{name}"), &[]);
    let last = touched(view.state, &Slot::Board).and_then(|touch| view.state.event(touch.changed.0));
    let now = view.zone.local(last.map(|event| event.at).unwrap_or_default());
    read_ahead::overview(view.state);
    let done: Vec<Task> = tasks::lately_done(view.state).into_iter().rev().collect();
    view.state.expect_events(done.iter().flat_map(|task| task.result.into_iter().chain([task.described])));
    let result = |task: &Task| task.result.and_then(|seq| results::get(view.state, seq)).map(|it| it.report.content);
    let today = done.iter().filter(|task| view.zone.local(task.changed.at).date_naive() == now.date_naive());
    let rows: Vec<String> = (today.map(|task| {
        let (time, summary) = (view.zone.local(task.changed.at).format("%H:%M"), result(task).unwrap_or_default());
        let title = brief(view.state.content(task.described).headline());
        format!("| {time} | {} | {}: {title} | {} |", task.id.run(), task.id.name(), brief(summary.headline()))
    }))
    .collect();
    let skills = done.iter().filter_map(|task| Some(format!("{} ({})", brief(result(task)?.field(SKILL)?), task.id)));
    let list = |lines: Vec<String>| lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n");
    let table = if rows.is_empty() {
        String::new()
    } else {
        format!("{}\n|---|---|---|---|\n{}", say("columns"), rows.join("\n"))
    };
    let mut sections = vec![
        ("human", list(needs_human(view))),
        ("progress", list(in_progress(view))),
        ("done", table),
        ("skills", list(skills.collect())),
    ];
    if schema == Schema::Shogun {
        let idle = view.team.with_role(Role::Worker).filter(|agent| queues::is_free(view.state, agent));
        sections.push(("standby", idle.map(AgentId::as_str).collect::<Vec<_>>().join(", ")));
    }
    let mut text = format!("# {}\n{} {}\n", say("title"), say("updated"), now.format("%Y-%m-%d %H:%M"));
    for (name, body) in sections {
        text += &format!("\n## {}\n{}\n", say(name), if body.is_empty() { say("empty") } else { body });
    }
    BOARD.wrap(&text)
}

#[cfg(test)]
mod tests {
    use super::{brief, escape_around_code};

    #[test]
    fn only_whole_code_spans_stay_in_daichos_own_texts() {
        assert_eq!(escape_around_code("*a* `b *c*` [d]"), r"\*a\* `b *c*` \[d\]");
        assert_eq!(escape_around_code("`` `[d]"), r"\`\` \`\[d\]");
    }

    #[test]
    fn markdown_stays_text() {
        for (text, shown) in [
            ("![x](p.png) <img>", r"!\[x\](p.png) &lt;img>"),
            ("*a* _b_ ~c~ `d` $e$", r"\*a\* \_b\_ \~c\~ \`d\` \$e\$"),
            (r"a\|b &lt; &#60; & c", r"a\\\|b \&lt; \&#60; & c"),
            ("http://a.test www.a.test", r"http\://a.test www\.a.test"),
            ("# a # b", r"\# a # b"),
            ("> a", r"\> a"),
            ("- a - b", r"\- a - b"),
            ("12. a", r"12\. a"),
            ("1.5 of cmd_001/subtask_002", "1.5 of cmd_001/subtask_002"),
        ] {
            assert_eq!(brief(text), shown);
        }
    }
}
