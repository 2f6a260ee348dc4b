//! One part of a brief, and how it is shown when it may take only so many bytes.
//!
//! daicho's own lines are indented by two spaces at most. What others wrote is indented by four.

use crate::app::caller::Caller;
use crate::app::paging::{self, Excerpt, LeftOut};
use crate::app::wording::Wording;
use crate::output::terminal::{indent, lines};
use serde::Serialize;

/// A list may take as much as this many texts.
const LIST_SHARES: usize = 3;
/// What is to be done and what was wrong with it get this many times the room of the rest.
const URGENT_SHARES: usize = 4;

/// An item of a list: daicho's own label, and a quoted text.
#[derive(PartialEq)]
pub struct Entry {
    pub label: String,
    pub text: String,
}

#[derive(PartialEq)]
enum Body {
    Text(String),
    List(Vec<Entry>),
}

#[derive(PartialEq)]
pub struct Part {
    /// Its name in JSON and for `--part`. Its heading is the phrase `part-NAME`.
    pub name: &'static str,
    body: Body,
    /// daicho's own lines about it, which are never cut.
    advice: Vec<String>,
    shares: usize,
}

#[derive(Serialize)]
pub struct PartView {
    name: &'static str,
    heading: String,
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    advice: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    left_out: Option<LeftOut>,
    /// `text` as it stands under the heading.
    #[serde(skip)]
    quoted: String,
}

impl Entry {
    fn spell(&self, size: usize) -> String {
        let shown = paging::head(&self.text, size);
        let cut = if shown.len() < self.text.len() { "…" } else { "" };
        let quoted = format!("{}{cut}", shown.trim_end());
        lines([format!("- {}", self.label)].into_iter().chain(quoted.lines().map(|line| format!("  {line}"))))
    }
}

impl Part {
    pub fn text(name: &'static str, text: impl Into<Option<String>>) -> Part {
        Part { name, body: Body::Text(text.into().unwrap_or_default()), advice: Vec::new(), shares: 1 }
    }

    /// The last entries are the first to be left out.
    pub fn list(name: &'static str, entries: impl IntoIterator<Item = Entry>) -> Part {
        Part { body: Body::List(entries.into_iter().collect()), ..Part::text(name, None) }
    }

    pub fn urgent(self) -> Part {
        Part { shares: URGENT_SHARES, ..self }
    }

    pub fn advise(self, advice: impl IntoIterator<Item = String>) -> Part {
        Part { advice: advice.into_iter().collect(), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.advice.is_empty()
            && match &self.body {
                Body::Text(text) => text.is_empty(),
                Body::List(entries) => entries.is_empty(),
            }
    }

    pub fn whole(&self) -> String {
        match &self.body {
            Body::Text(text) => text.clone(),
            Body::List(entries) => lines(entries.iter().map(|entry| entry.spell(usize::MAX))),
        }
    }

    fn view(&self, caller: &Caller, text: String, quoted: String, left_out: Option<LeftOut>) -> PartView {
        let heading = Wording::of(&caller.team).say(&format!("part-{}", self.name.replace(' ', "-")), &[]);
        PartView { name: self.name, heading, text, advice: self.advice.clone(), left_out, quoted }
    }

    /// A stretch of [`Part::whole`].
    pub fn page(&self, caller: &Caller, subject: &str, excerpt: Excerpt<'_>) -> PartView {
        let left_out = excerpt.rest(caller, &self.words(subject));
        self.view(caller, excerpt.text.into(), indent(&excerpt.marked()), left_out)
    }

    fn words<'a>(&self, subject: &'a str) -> [&'a str; 5] {
        ["next", "--about", subject, "--part", self.name]
    }

    /// Its start, where one share is `share` bytes. In a list no entry takes more, so a long one hides no other.
    pub fn start(&self, caller: &Caller, subject: &str, share: usize) -> PartView {
        let size = share * self.shares;
        let entries = match &self.body {
            Body::Text(text) => return self.page(caller, subject, Excerpt::of(text, 0, size)),
            Body::List(entries) => entries,
        };
        let (mut shown, mut used, mut missing) = (Vec::new(), 0, 0);
        for entry in entries {
            if used < size * LIST_SHARES {
                let spelled = entry.spell(size);
                used += spelled.len();
                missing += entry.text.len() - paging::head(&entry.text, size).len();
                shown.push(spelled);
            } else {
                missing += entry.label.len() + entry.text.len();
            }
        }
        let text = lines(shown);
        let quoted = lines(text.lines().map(|line| format!("  {line}").trim_end().to_owned()));
        let left_out = (missing > 0).then(|| LeftOut::bytes(missing, paging::command(caller, &self.words(subject))));
        self.view(caller, text, quoted, left_out)
    }
}

impl PartView {
    pub fn lines(&self, wording: Wording<'_>) -> Vec<String> {
        let mut lines = vec![format!("  {}:", self.heading)];
        lines.extend((!self.quoted.is_empty()).then(|| self.quoted.clone()));
        let own = self.left_out.iter().map(|rest| rest.text(wording)).chain(self.advice.iter().cloned());
        lines.extend(own.map(|line| format!("  {line}")));
        lines
    }
}
