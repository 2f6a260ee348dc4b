//! Keeping an answer small enough for a model to be shown all of it, and saying how to get the rest.

use super::caller::Caller;
use super::context::Context;
use super::error::{CommandError, Result};
use super::view::View;
use super::wording::Wording;
use crate::output::terminal;
use daicho_adapters::sys::shell;
use serde::Serialize;
use serde_json::Value;
use std::ops::RangeInclusive;

/// The most bytes of an answer. With its line break or MCP's envelope, that is under 24 KB.
pub const LIMIT: usize = 23_500;

/// Measures an answer in the form in which it will be sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Budget {
    Text,
    Json,
    /// JSON inside a JSON string.
    Tool,
    Unlimited,
}

impl Budget {
    pub fn of(context: &Context<'_>) -> Budget {
        match (&context.tool_input, context.globals.json) {
            (Some(_), _) => Budget::Tool,
            (None, true) => Budget::Json,
            (None, false) => Budget::Text,
        }
    }

    /// The budget of a command that has `--full`.
    pub fn unless_full(context: &Context<'_>, is_full: bool) -> Budget {
        if is_full { Budget::Unlimited } else { Budget::of(context) }
    }

    pub fn size(self, view: &impl View) -> usize {
        match self {
            Budget::Text => terminal::safe(&view.text()).len(),
            Budget::Json => view.json().len(),
            Budget::Tool => Value::from(view.json()).to_string().len(),
            Budget::Unlimited => 0,
        }
    }

    pub fn fits(self, view: &impl View) -> bool {
        self.size(view) <= LIMIT
    }

    /// No text of more bytes can fit, nor any list of more items, so none needs to be measured.
    pub fn ceiling(self) -> usize {
        if self == Budget::Unlimited { usize::MAX } else { LIMIT }
    }

    /// The view with the largest size in `sizes` that fits.
    pub fn fill<V: View>(self, sizes: RangeInclusive<usize>, view: impl Fn(usize) -> V) -> V {
        view(largest(sizes, |size| self.fits(&view(size))))
    }
}

/// The largest number that `holds`, by bisection, or the smallest if none does.
pub fn largest(range: RangeInclusive<usize>, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = range.into_inner();
    // The whole needs no note on what is left out, so it may fit where a little less does not.
    if high <= low || holds(high) {
        return high.max(low);
    }
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        if holds(middle) { low = middle } else { high = middle }
    }
    low
}

/// At most `size` bytes of a text. It ends with a line, unless that would waste half of them.
pub fn head(text: &str, size: usize) -> &str {
    let start = &text[..text.floor_char_boundary(size)];
    let line_end = start.rfind('\n').filter(|end| start.len() < text.len() && *end >= size / 2);
    line_end.map_or(start, |end| &start[..=end])
}

/// Some of a text.
#[derive(Clone, Copy)]
pub struct Excerpt<'a> {
    pub text: &'a str,
    /// The offset of the next one.
    pub end: usize,
    remaining: usize,
    starts_in_line: bool,
}

impl<'a> Excerpt<'a> {
    pub fn of(whole: &'a str, from: usize, size: usize) -> Excerpt<'a> {
        let (before, rest) = whole.split_at(whole.floor_char_boundary(from));
        let text = head(rest, size);
        let starts_in_line = !before.is_empty() && !before.ends_with('\n');
        Excerpt { text, end: before.len() + text.len(), remaining: rest.len() - text.len(), starts_in_line }
    }

    /// With a mark where it starts inside a line, so that the rest of that line cannot pass for a whole one.
    pub fn marked(&self) -> String {
        format!("{}{}", if self.starts_in_line { "…" } else { "" }, self.text)
    }

    /// What follows it, which `words` with `--from` get.
    pub fn rest(&self, caller: &Caller, words: &[&str]) -> Option<LeftOut> {
        let from = self.end.to_string();
        (self.remaining > 0)
            .then(|| LeftOut::bytes(self.remaining, command(caller, &[words, &["--from", &from]].concat())))
    }
}

pub fn require_offset(text: &str, from: usize) -> Result<()> {
    if from <= text.len() {
        return Ok(());
    }
    let message = format!("--from {from} is past the end of this text, which has {} bytes", text.len());
    Err(CommandError::input("usage", message, "it may have changed; leave out `--from` to start again"))
}

/// The end of a text that is not shown.
#[derive(Serialize)]
pub struct LeftOut {
    bytes: usize,
    command: String,
}

impl LeftOut {
    pub fn bytes(bytes: usize, command: String) -> LeftOut {
        LeftOut { bytes, command }
    }

    pub fn text(&self, wording: Wording<'_>) -> String {
        wording.say("left-out-bytes", &[("bytes", &self.bytes), ("command", &self.command)])
    }
}

/// The items of a list that are not shown.
#[derive(Serialize)]
pub struct More {
    count: usize,
    command: String,
}

impl More {
    pub fn of(count: usize, command: impl FnOnce() -> String) -> Option<More> {
        (count > 0).then(|| More { count, command: command() })
    }

    pub fn text(&self, wording: Wording<'_>, phrase: &str) -> String {
        wording.say(phrase, &[("count", &self.count), ("command", &self.command)])
    }
}

/// A command as its caller has to type it: a persona and the operator have no pane to be known by.
pub fn command(caller: &Caller, words: &[&str]) -> String {
    let name = &caller.actor.name;
    let identity = (caller.team.agent(name).is_none() && !name.is_system()).then_some(["--as", name.as_str()]);
    shell::join(["daicho"].into_iter().chain(words.iter().copied()).chain(identity.into_iter().flatten()))
}
