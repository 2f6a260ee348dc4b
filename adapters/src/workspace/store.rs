//! Which store a workspace uses. Each host chooses for itself; it is no part of the recorded configuration.

use super::config;
use crate::error::At;
use crate::sys::{atomic_write, limits, text};
use crate::{Error, Result};
use daicho_journal::Address;
use daicho_projections::ErrorCode;
use daicho_replay::Machine;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::env;
use std::io::ErrorKind;
use std::path::Path;

pub const VARIABLE: &str = "DAICHO_STORE";
pub(crate) const MEMBERSHIP: &str = ".daicho/store.json";
/// Takes the place of the `store` line in the recorded text, so that the other lines keep their numbers.
pub(crate) const PLACEHOLDER: &str = "# store: set by each host";

pub(crate) enum Choice {
    Sqlite,
    Postgres(Address),
}

/// What a workspace keeps of the shared journal that it has joined. It holds no password.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Membership {
    /// The settings that the URL gave, and those that `PG*` variables added: a pane may have neither.
    pub given: BTreeMap<String, String>,
    pub settings: BTreeMap<String, String>,
    /// The hash of the journal's first event.
    pub origin: String,
    pub host_id: String,
    pub host_name: Option<String>,
}

fn is_store_line(line: &str) -> bool {
    let key = line.split_once(':').map(|(key, _)| key.trim_end());
    matches!(key, Some("store" | "\"store\"" | "'store'"))
}

/// The lines with their ends. As in YAML, a carriage return alone is one too.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(|line| {
        let body = line.trim_end_matches(['\r', '\n']);
        let (earlier, last) = line.split_at(body.rfind('\r').map_or(0, |at| at + 1));
        earlier.split_inclusive('\r').chain([last])
    })
}

fn has_password(line: &str) -> bool {
    let url = line.split_once("postgres").and_then(|(_, rest)| rest.split_once("://")).map(|(_, url)| url);
    url.is_some_and(|url| url.contains("password=") || url.rsplit_once('@').is_some_and(|it| it.0.contains(':')))
}

/// The text of a `daicho.yaml` as it is recorded: without its store, or any password in a URL that is commented out.
pub fn without_store(text: &str) -> String {
    let keep = |line: &str| match is_store_line(line) || (line.trim_start().starts_with('#') && has_password(line)) {
        true => format!("{PLACEHOLDER}\n"),
        false => line
            .split_once(" #")
            .filter(|(_, remark)| has_password(remark))
            .map_or(line.into(), |(own, _)| format!("{own}\n")),
    };
    lines(text).map(keep).collect()
}

/// A `daicho.yaml` with everything masked but its `store` line, if that changes it.
pub(crate) fn mask_around_address(bytes: &[u8], mask: daicho_journal::Mask<'_>) -> Option<Vec<u8>> {
    let text = text::decode_lossy(bytes);
    if !lines(&text).any(|line| is_store_line(line) && mask(line.as_bytes()).is_some()) {
        return mask(bytes);
    }
    let all: Vec<&str> = lines(&text).collect();
    let (before, rest) = all.split_at(all.iter().position(|line| is_store_line(line))?);
    let (address, after) = rest.split_first()?;
    let [before, after] = [before, after].map(|lines| lines.concat().into_bytes());
    let masked = [mask(&before).unwrap_or(before), address.as_bytes().into(), mask(&after).unwrap_or(after)].concat();
    (masked != text.as_bytes()).then_some(masked)
}

/// A recorded text, with the `store` line of this host's `own`.
pub(crate) fn with_store_of(own: &str, recorded: &str) -> String {
    match lines(own).find(|line| is_store_line(line)).map(str::trim_end) {
        Some(line) if recorded.contains(PLACEHOLDER) => recorded.replacen(PLACEHOLDER, line, 1),
        Some(line) => format!("{}\n{line}\n", recorded.trim_end()),
        None => recorded.into(),
    }
}

/// Read by its line, so that a mistake elsewhere in the file cannot send a command to another journal.
fn configured(root: &Path) -> Result<Option<String>> {
    let place = root.join(config::FILE);
    let bytes = if place.is_file() { limits::read_file(&place, limits::TEXT).at(&place)? } else { Vec::new() };
    let text = text::decode_lossy(&bytes);
    let mut lines = lines(&text).filter(|line| is_store_line(line));
    let Some(line) = lines.next() else { return Ok(None) };
    let value = config::reader::read::<BTreeMap<String, String>>(line).ok().and_then(|mut entry| entry.remove("store"));
    let value = value.filter(|value| !value.is_empty() && lines.next().is_none());
    value.map(Some).ok_or_else(|| config::bad("give `store` once, with its value on the same line"))
}

/// What `DAICHO_STORE` or else `daicho.yaml` asks for.
pub(crate) fn choice(root: &Path) -> Result<Option<Choice>> {
    let asked = match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) => Some(value.to_string_lossy().into_owned()),
        None => configured(root)?,
    };
    let read = |text: String| match text.trim() {
        word if word.eq_ignore_ascii_case("sqlite") => Ok(Choice::Sqlite),
        url => Ok(Choice::Postgres(Address::parse(url)?.with_files_from(root))),
    };
    asked.map(read).transpose()
}

/// The error for a workspace whose journal is not in the kind of store that is asked for.
pub(crate) fn elsewhere(is_shared: bool) -> Error {
    let (has, asked) = if is_shared { ("PostgreSQL", "SQLite") } else { ("SQLite", "PostgreSQL") };
    let message = format!("this workspace's journal is in {has}, but {VARIABLE} or daicho.yaml asks for {asked}");
    let old = if is_shared { "URL" } else { "sqlite" };
    let hint = format!(
        "drop that setting, or move the journal: {VARIABLE}={old} daicho export > journal.jsonl && \
         mv .daicho .daicho.old && daicho restore journal.jsonl"
    );
    Error::invalid(ErrorCode::OtherStore, message, hint)
}

impl Membership {
    pub fn read(root: &Path) -> Result<Option<Membership>> {
        let place = root.join(MEMBERSHIP);
        let damaged = |cause| {
            let remedy = "fix it, or move .daicho aside and join again with `daicho init`";
            std::io::Error::other(format!("it is not as daicho wrote it ({cause}); {remedy}"))
        };
        match limits::read_text(&place) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => serde_json::from_str(&text.at(&place)?).map(Some).map_err(damaged).at(&place),
        }
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        let place = root.join(MEMBERSHIP);
        let json = serde_json::to_string_pretty(self).at(&place)?;
        atomic_write::write_durably(&place, format!("{json}\n").as_bytes(), Some(atomic_write::OWNER_ONLY))
    }

    pub fn address(&self, asked: Option<Address>) -> Result<Address> {
        Ok(match asked {
            Some(moved) if moved.settings() != self.given => moved.completed(&BTreeMap::new()),
            Some(same) => same.completed(&self.settings),
            None => Address::from_settings(self.given.clone()).completed(&self.settings),
        }?)
    }

    pub fn machine(&self, root: &Path) -> Machine {
        let (machine, folder) =
            (rustix::system::uname().nodename().to_string_lossy().into_owned(), root.display().to_string());
        // A copy of the folder, or of the whole machine, is another host.
        let id = daicho_journal::digest(format!("{} {machine} {folder}", self.host_id).as_bytes());
        Machine::new(id, host_name().or(self.host_name.clone()).unwrap_or(machine), folder)
    }
}

pub(crate) fn host_name() -> Option<String> {
    env::var("DAICHO_HOST").ok().filter(|name| !name.is_empty())
}

/// Whether the password is in a variable, which the panes of a tmux server that was already running do not get.
pub fn has_password_in_variable() -> bool {
    env::var_os("PGPASSWORD").is_some() || env::var(VARIABLE).is_ok_and(|url| has_password(&url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_is_recorded() {
        let text =
            "store: postgres://a:pw1@h/db\r\n# was postgresql://a:pw2@h\npreset: team # postgres://h?password=pw3\n";
        assert_eq!(without_store(text), format!("{PLACEHOLDER}\n{PLACEHOLDER}\npreset: team\n"));
        assert!(with_store_of(text, &without_store(text)).starts_with("store: postgres://a:pw1@h/db\n#"));
        assert_eq!(without_store("a: b\r'store': sqlite\rc: d\r"), format!("a: b\r{PLACEHOLDER}\nc: d\r"));
        assert_eq!(without_store("agents:\n  store: {}"), "agents:\n  store: {}");
    }
}
