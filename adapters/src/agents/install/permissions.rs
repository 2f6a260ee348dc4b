//! BANK's `config/permissions.yaml`, which tells its agents what they may run and where they may write.

use super::shims::Script;
use super::{FileUpdate, rewrite};
use crate::dialects::yaml::{self, Lists, Node};
use crate::{Error, Result};
use daicho_projections::ErrorCode;
use std::path::Path;

const FILE: &str = "config/permissions.yaml";
const MARK: &str = " # added by daicho";

fn document(text: &str) -> Result<Node> {
    let mut parsed = yaml::parse(text.as_bytes());
    let invalid = |cause: String| {
        Error::invalid(ErrorCode::BadPermissions, format!("{FILE}{cause}"), "fix it, then run the command again")
    };
    match (parsed.error, parsed.documents.pop().unwrap_or(Node::map::<String>([]))) {
        (Some(error), _) => Err(invalid(format!(", line {}: {}", error.line, error.cause))),
        (None, document) if document.is_map() => Ok(document),
        (None, _) => Err(invalid(" is not a mapping".into())),
    }
}

/// Adds one entry to the list at `section.key`, as one marked line if the list is written an item to a line.
fn add(text: String, section: &str, key: &str, entry: &str) -> Result<String> {
    let mut document = document(&text)?;
    let list = document.get(section).and_then(|section| section.get(key)).cloned().unwrap_or_else(Node::null);
    let mut entries = list.texts();
    if entries
        .iter()
        .any(|known| known.trim_start_matches("./").trim_end_matches('/') == entry.trim_start_matches("./"))
    {
        return Ok(text);
    }
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    // Before the last item, which may run over several lines or lack its line break.
    if let Some(last) = list.items().last().and_then(|item| (item.line as usize).checked_sub(1))
        && let Some(line) = lines.get(last).copied().filter(|line| line.trim_start().starts_with("- "))
    {
        let (indent, end) =
            (&line[..line.len() - line.trim_start().len()], if text.contains("\r\n") { "\r\n" } else { "\n" });
        let added = format!("{indent}- {entry}{MARK}{end}");
        lines.insert(last, &added);
        return Ok(lines.concat());
    }
    entries.push(entry.into());
    let mut settings =
        document.get(section).filter(|section| section.is_map()).cloned().unwrap_or(Node::map::<String>([]));
    settings.set(key, Node::list(entries));
    let (saved, old) = (text.as_bytes(), yaml::parse(text.as_bytes()).documents);
    let mut with = |value: Node| {
        document.set(section, value);
        vec![document.clone()]
    };
    let (emptied, new) = (with(Node::null()), with(settings));
    let write = |saved: &[u8], old: &[Node], new: &[Node]| yaml::rewrite(saved, old, new, Lists::Indented);
    // The entry needs a line of its own for its mark, so a section or a file in brackets is written anew.
    let attempts =
        [write(saved, &old, &new), write(&write(saved, &old, &emptied), &emptied, &new), write(saved, &[], &new)];
    let marked = attempts.iter().find_map(|bytes| mark_last(&String::from_utf8_lossy(bytes), section, key));
    Ok(marked.unwrap_or(text))
}

/// `text` with the last entry at `section.key` marked, if that has a line of its own.
fn mark_last(text: &str, section: &str, key: &str) -> Option<String> {
    let number = document(text).ok()?.get(section)?.get(key)?.items().last()?.line as usize;
    let mut lines: Vec<String> = text.split_inclusive('\n').map(String::from).collect();
    let line = lines.get_mut(number.checked_sub(1)?).filter(|line| line.trim_start().starts_with("- "))?;
    line.insert_str(line.trim_end().len(), MARK);
    Some(lines.concat())
}

fn edit(root: &Path, edit: impl FnOnce(String) -> Result<String>) -> Result<Option<FileUpdate>> {
    let not_text = |_| Error::invalid(ErrorCode::BadPermissions, format!("{FILE} is not UTF-8"), "save it as UTF-8");
    let edit = |bytes: &[u8]| edit(String::from_utf8(bytes.to_vec()).map_err(not_text)?).map(String::into_bytes);
    root.join(FILE).exists().then(|| rewrite(root, FILE, true, edit)).transpose()
}

pub(super) fn allow(root: &Path, scripts: &[Script]) -> Result<Option<FileUpdate>> {
    edit(root, |mut text| {
        for command in scripts.iter().map(|script| format!("./{script}")).chain(["daicho".into()]) {
            text = add(text, "allowed", "exec_commands", &command)?;
        }
        add(text, "write_scope", "allowed_paths", "./.daicho")
    })
}

pub(super) fn withdraw(root: &Path) -> Result<Option<FileUpdate>> {
    edit(root, |text| Ok(text.split_inclusive('\n').filter(|line| !line.trim_end().ends_with(MARK)).collect()))
}
