//! Where each value stands in a YAML text.

use super::compact;
use granit_parser::{Event, Parser, ScalarStyle};
use std::ops::Range;

pub(super) struct Layout {
    /// In bytes, without what follows the value on its last line.
    pub span: Range<usize>,
    pub shape: Shape,
}

pub(super) enum Shape {
    /// With its first character, if that is a quote. An empty one has an empty span, right after its colon.
    Scalar(Option<char>),
    /// Lines under `|` or `>`.
    Block,
    List {
        is_flow: bool,
        items: Vec<Layout>,
    },
    Map {
        is_flow: bool,
        entries: Vec<Entry>,
    },
}

pub(super) struct Entry {
    pub key: String,
    pub start: usize,
    /// Just past the colon.
    pub colon: usize,
    pub value: Layout,
}

/// A collection that is still being read, with the key whose value comes next.
struct Open(Layout, Option<(String, Range<usize>)>);

impl Open {
    fn add(&mut self, text: &str, mut value: Layout, scalar: String) -> Option<()> {
        match (&mut self.0.shape, self.1.take()) {
            (Shape::Map { .. }, None) => self.1 = Some((scalar, value.span)),
            (Shape::Map { entries, .. }, Some((key, span))) => {
                let colon = span.end + text[span.end..].find(':')? + 1;
                if value.span.is_empty() {
                    value.span = colon..colon;
                }
                self.0.span.end = value.span.end;
                entries.push(Entry { key, start: span.start, colon, value });
            }
            (Shape::List { items, .. }, _) => {
                self.0.span.end = value.span.end;
                items.push(value);
            }
            _ => return None,
        }
        Some(())
    }
}

/// One for each document that is not empty, if the text is valid.
pub(super) fn of(text: &str) -> Option<Vec<Layout>> {
    let (mut documents, mut stack) = (Vec::new(), Vec::<Open>::new());
    for step in Parser::new_from_str(text) {
        let (event, span) = step.ok()?;
        let (span, mut scalar) = (span.byte_range(), String::new());
        let layout = match event {
            Event::Scalar { value, style, .. } => {
                let mut span = span?;
                span.end = if value.is_empty() && matches!(style, ScalarStyle::Plain { .. }) {
                    span.start
                } else {
                    text[..span.end].trim_end().len().max(span.start)
                };
                scalar = value.into();
                let quote = text[span.clone()].chars().next().filter(|c| matches!(c, '"' | '\''));
                let is_block = matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. });
                Layout { span, shape: if is_block { Shape::Block } else { Shape::Scalar(quote) } }
            }
            Event::Alias { .. } => Layout { span: span?, shape: Shape::Scalar(None) },
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                let span = span?;
                let shape = match (matches!(event, Event::MappingStart { .. }), text[span.start..].chars().next()) {
                    (true, first) => Shape::Map { is_flow: first == Some('{'), entries: Vec::new() },
                    (false, first) => {
                        Shape::List { is_flow: first == Some('[') && !span.is_empty(), items: Vec::new() }
                    }
                };
                stack.push(Open(Layout { span, shape }, None));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open(mut layout, _) = stack.pop()?;
                if let Shape::List { is_flow: true, .. } | Shape::Map { is_flow: true, .. } = layout.shape {
                    layout.span.end = span?.start + 1;
                }
                layout.shape = match layout.shape {
                    Shape::List { is_flow, items } => Shape::List { is_flow, items: compact(items) },
                    Shape::Map { is_flow, entries } => Shape::Map { is_flow, entries: compact(entries) },
                    scalar => scalar,
                };
                layout
            }
            _ => continue,
        };
        match stack.last_mut() {
            Some(open) => open.add(text, layout, scalar)?,
            None => documents.extend((!layout.span.is_empty()).then_some(layout)),
        }
    }
    Some(documents)
}
