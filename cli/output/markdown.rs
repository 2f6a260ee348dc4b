//! Text that stays text in GitHub's Markdown, whoever wrote it.
//!
//! Backslashes would not do: GitHub finds mentions, issue numbers, closing keywords and bare links after it has parsed
//! the Markdown, and skips only code. So everything here is a code span or a fenced block.

use super::terminal;

/// More backticks than the text has in a row, and at least `least`.
fn delimiter(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// cmark-gfm, which GitHub uses, reads no code span whose delimiter is longer than 80 and no fence beyond 255.
fn break_up_backticks(text: &str) -> String {
    let run = "`".repeat(30);
    text.replace(&run, &format!("{run} "))
}

/// The text on one line.
pub fn span(text: &str) -> String {
    let line = break_up_backticks(&terminal::safe(&Vec::from_iter(text.split_whitespace()).join(" ")));
    if line.is_empty() {
        return line;
    }
    let (ticks, space) = (delimiter(&line, 1), if line.contains('`') { " " } else { "" });
    format!("{ticks}{space}{line}{space}{ticks}")
}

/// A block of its own, which keeps the text's lines.
pub fn fenced(language: &str, text: &str) -> String {
    let text = break_up_backticks(&terminal::safe(text.trim_matches(['\r', '\n'])));
    let ticks = delimiter(&text, 3);
    format!("{ticks}{language}\n{text}\n{ticks}")
}

/// Somebody's words as a block. A single line is a span, as a page wraps that and not a fenced block.
pub fn quote(text: &str) -> String {
    if text.trim().contains('\n') { fenced("text", text) } else { format!("> {}", span(text)) }
}

/// A table of cells that are Markdown already. A bar would end a cell even inside a span.
pub fn table(header: &[String], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: &[String]| {
        format!("| {} |", Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "\\|"))).join(" | "))
    };
    let rule = format!("{}|", "|---".repeat(header.len()));
    terminal::lines([line(header), rule].into_iter().chain(rows.into_iter().map(|row| line(&row))))
}
