//! YAML as agents write it: a tree that keeps key order and the spelling of scalars, read forgivingly.

mod allowance;
mod emit;
mod layout;
mod parse;
mod recover;
mod rewrite;
mod source;

pub(crate) use allowance::MAX_VALUES;
pub(crate) use emit::{Lists, emit};
pub(crate) use parse::value;
pub use parse::{Parsed, parse};
pub(crate) use rewrite::{encode_like, rewrite};
pub(crate) use source::{has_conflict, respace, text};

#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) value: Value,
    /// From 1; 0 for a node that daicho made.
    pub(crate) line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    /// Written without quotes, so it may stand for a number, a boolean or null. Ids stay text all the same.
    Plain(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// Whether two keys differ only in their case, as `local_flags`, `LocalFlags` and `local-flags` do.
pub(crate) fn same_key(a: &str, b: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// The items with no room to spare. A list of one has room for four, and a file can hold half a million lists.
fn compact<T>(mut items: Vec<T>) -> Vec<T> {
    const LONG: usize = 1024;
    if items.len() > LONG {
        items.shrink_to_fit();
        return items;
    }
    // Shrinking in place would leave a gap that is too small for the next list.
    let mut exact = Vec::with_capacity(items.len());
    exact.append(&mut items);
    exact
}

impl PartialEq for Node {
    fn eq(&self, other: &Node) -> bool {
        self.value == other.value
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Node {
        Node { value, line: 0 }
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Node {
        Value::Text(text.into()).into()
    }
}

impl From<String> for Node {
    fn from(text: String) -> Node {
        Value::Text(text).into()
    }
}

impl<T: Into<Node>> From<Option<T>> for Node {
    fn from(value: Option<T>) -> Node {
        value.map_or_else(Node::null, Into::into)
    }
}

impl Node {
    pub(crate) fn plain(value: impl ToString) -> Node {
        Value::Plain(value.to_string()).into()
    }

    pub(crate) fn null() -> Node {
        Node::plain("null")
    }

    pub(crate) fn list<T: Into<Node>>(items: impl IntoIterator<Item = T>) -> Node {
        Value::List(items.into_iter().map(Into::into).collect()).into()
    }

    pub(crate) fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Node)>) -> Node {
        Value::Map(entries.into_iter().map(|(key, node)| (key.into(), node)).collect()).into()
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(&self.value, Value::Plain(text) if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// A scalar's text, unless it is null.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Plain(text) | Value::Text(text) if !self.is_null() => Some(text),
            _ => None,
        }
    }

    /// Any value as text: a list or mapping as its YAML.
    pub(crate) fn prose(&self) -> Option<String> {
        match &self.value {
            Value::Plain(_) | Value::Text(_) => self.text().filter(|text| !text.trim().is_empty()).map(Into::into),
            Value::List(_) | Value::Map(_) => Some(emit(self, Lists::Indented)),
        }
    }

    pub(crate) fn is_true(&self) -> bool {
        let word = self.text().unwrap_or_default().trim();
        ["true", "yes", "on", "y", "1"].iter().any(|known| word.eq_ignore_ascii_case(known))
    }

    pub(crate) fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub(crate) fn entries(&self) -> &[(String, Node)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    /// A list's items, or a lone value as a list of one.
    pub(crate) fn texts(&self) -> Vec<String> {
        if self.is_list() {
            self.items().iter().filter_map(Node::prose).collect()
        } else {
            Vec::from_iter(self.prose())
        }
    }

    fn position(&self, key: &str) -> Option<usize> {
        let find = |same: &dyn Fn(&str) -> bool| self.entries().iter().position(|(name, _)| same(name));
        find(&|name| name == key).or_else(|| find(&|name| same_key(name, key)))
    }

    /// The value of a key, in whatever case the key is written.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entries().get(self.position(key)?).map(|(_, node)| node)
    }

    /// The values of a key in every case that it is written in.
    pub(crate) fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Node> {
        self.entries().iter().filter(move |(name, _)| same_key(name, key)).map(|(_, node)| node)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let position = self.position(key)?;
        let Value::Map(entries) = &mut self.value else { return None };
        entries.get_mut(position).map(|(_, node)| node)
    }

    /// The first of `keys` that holds a scalar, trimmed.
    pub(crate) fn word(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().filter_map(|key| self.get(key)?.text()).map(str::trim).find(|word| !word.is_empty())
    }

    /// The first of `keys` that holds anything, as text.
    pub(crate) fn first_prose(&self, keys: &[&str]) -> Option<String> {
        keys.iter().find_map(|key| self.get(key)?.prose())
    }

    pub(crate) fn set(&mut self, key: &str, node: impl Into<Node>) {
        if let Some(known) = self.get_mut(key) {
            *known = node.into();
        } else if let Value::Map(entries) = &mut self.value {
            entries.push((key.into(), node.into()));
        }
    }

    pub(crate) fn remove(&mut self, key: &str) {
        if let (Some(position), Value::Map(entries)) = (self.position(key), &mut self.value) {
            entries.remove(position);
        }
    }

    /// The same for two documents that say the same, however they are laid out or quoted.
    pub(crate) fn digest(&self) -> String {
        fn spell(node: &Node, out: &mut String) {
            match &node.value {
                Value::Plain(_) | Value::Text(_) => out.push_str(node.text().unwrap_or_default().trim()),
                Value::List(items) => items.iter().for_each(|item| spell(item, out)),
                Value::Map(entries) => entries.iter().for_each(|(key, value)| {
                    out.push_str(key);
                    out.push('\u{1}');
                    spell(value, out);
                }),
            }
            out.push('\0');
        }
        let mut essence = String::new();
        spell(self, &mut essence);
        daicho_journal::digest(essence.as_bytes())
    }
}
