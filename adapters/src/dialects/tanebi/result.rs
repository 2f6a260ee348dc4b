//! A worker's result: front matter that is read line by line, since it is often not YAML, and then its text.

use super::{Reading, finding, quoted};
use crate::dialects::yaml;
use crate::dialects::{Finding, ReadMode, words};
use daicho_journal::{Content, Ending, Outcome, Pace, Quality, TaskId, Team, digest};
use daicho_projections::Zone;
use daicho_projections::intake::PersonaClaim;
use daicho_projections::personas::examples::bank_of;
use daicho_projections::personas::grades::{FAILURE_REASON, TAGS, TASK_TYPE};
use daicho_projections::work::results::{Grade, Report};
use daicho_projections::work::tasks::Status;

const LONGEST_DOMAIN: usize = 120;

pub fn ending(word: &str) -> Option<Ending> {
    match words::task_status(word)? {
        Status::Done => Some(Ending::Success),
        Status::Failed => Some(Ending::Failure),
        _ => None,
    }
}

pub fn quality(word: &str) -> Option<Quality> {
    word.to_uppercase().parse().ok()
}

pub fn pace(word: &str) -> Option<Pace> {
    word.to_lowercase().parse().ok()
}

pub(super) fn domain(reading: &mut Reading, line: u32, name: &str) -> String {
    if name.contains(['/', '\\']) || name.starts_with('.') {
        let cause =
            format!("the domain {} looks like a path; its few-shots go to {}", quoted(name), bank_of(Some(name)));
        reading.findings.push(finding(line, cause));
    }
    name.chars().take(LONGEST_DOMAIN).collect()
}

/// A value without its quotes or the comment after it. In prose, `#12` is not a comment.
fn bare(value: &str, is_prose: bool) -> String {
    let value = value.trim();
    if let Some(quote) = value.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let closes = |end: &usize| {
            let rest = value[end + 1..].trim_start();
            *end > 0 && !value[..*end].ends_with('\\') && (rest.is_empty() || rest.starts_with('#'))
        };
        if let Some(end) = value.match_indices(quote).map(|(end, _)| end).find(closes) {
            let inner = &value[1..end];
            return if quote == '"' { inner.replace("\\\"", "\"") } else { inner.replace("''", "'") };
        }
    }
    let is_comment = |start: &usize| {
        let joined = value[start + 1..].starts_with(|c: char| !c.is_whitespace());
        (*start == 0 || value[..*start].ends_with(char::is_whitespace)) && !(is_prose && joined)
    };
    value[..value.match_indices('#').map(|(start, _)| start).find(is_comment).unwrap_or(value.len())].trim().into()
}

struct FrontMatter<'a> {
    /// Each with its line.
    entries: Vec<(u32, String, String)>,
    body: &'a str,
}

impl<'a> FrontMatter<'a> {
    fn of(text: &'a str) -> Option<FrontMatter<'a>> {
        let (mut entries, mut opened, mut offset) = (Vec::<(u32, String, String)>::new(), false, 0);
        let mut continues = false;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            offset += line.len();
            let nested = line.starts_with([' ', '\t', '-']) || line.trim().is_empty();
            match (line.trim(), opened, entries.last_mut()) {
                ("---", true, _) => return Some(FrontMatter { entries, body: text[offset..].trim() }),
                ("---", false, _) => opened = true,
                ("", ..) => {}
                (_, false, _) => return None,
                _ if number as usize > yaml::MAX_VALUES => return None,
                (line, ..) if line.starts_with('#') => {}
                // The lines of a block or a list, under a key that has no value of its own.
                (line, _, Some((_, key, value))) if continues && nested && (key == TAGS || key == FAILURE_REASON) => {
                    let (separator, piece) = line.strip_prefix("- ").map_or((" ", line), |item| (", ", item));
                    value.extend([if value.is_empty() { "" } else { separator }, piece]);
                }
                (line, ..) => {
                    let Some((key, value)) = line.split_once([':', '：']) else { continue };
                    let key = bare(key, false).to_lowercase();
                    let value = bare(value, key == FAILURE_REASON);
                    continues = ["", "|", "|-", ">", ">-"].contains(&value.as_str());
                    entries.push((number, key, if continues { String::new() } else { value }));
                }
            }
        }
        None
    }

    /// Of duplicates, the last.
    fn get(&self, key: &str) -> Option<(u32, &str)> {
        self.entries.iter().rfind(|(_, name, _)| name == key).map(|(line, _, value)| (*line, value.as_str()))
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.get(key).map(|(_, value)| value).filter(|value| !["", "null", "~"].contains(value))
    }

    fn word<T>(&self, reading: &mut Reading, key: &str, parse: fn(&str) -> Option<T>, otherwise: &str) -> Option<T> {
        let (line, word) = self.get(key)?;
        let parsed = parse(word);
        if parsed.is_none() {
            reading.findings.push(finding(line, format!("`{key}` is {}, which is not {otherwise}", quoted(word))));
        }
        parsed
    }

    /// A success counts only if no other `status` and no `verdict` contradicts it.
    fn status(&self, reading: &mut Reading) -> Option<Ending> {
        let status = self.word(reading, "status", ending, "success or failure; it counts as no success")?;
        let contradicts = |(_, key, word): &&(u32, String, String)| match key.as_str() {
            "status" => ending(word) != Some(status),
            "verdict" => status == Ending::Success && words::is_shortfall(word),
            _ => false,
        };
        let Some((line, key, word)) = self.entries.iter().find(contradicts) else { return Some(status) };
        let cause = format!(
            "`{key}` is {}, but the last `status` is {}; it counts as no success",
            quoted(word),
            status.into_str()
        );
        reading.findings.push(finding(*line, cause));
        Some(status).filter(|status| *status != Ending::Success)
    }

    fn report(&self, reading: &mut Reading, whole: &str) -> Report {
        for key in ["persona", "status", "quality"].into_iter().filter(|key| self.get(key).is_none()) {
            reading.lacks(&yaml::Node::null(), key);
        }
        for (line, key, _) in self.entries.iter().filter(|(_, key, _)| key.contains(char::is_control)) {
            reading
                .findings
                .push(finding(*line, format!("the key {} has a control character, and is not read", quoted(key))));
        }
        let status = self.status(reading);
        let grade = Grade {
            persona: self.text("persona").and_then(|name| name.parse().ok()),
            status: Some(status.unwrap_or(Ending::Unknown)),
            quality: self.word(reading, "quality", quality, "GREEN, YELLOW or RED; it scores 0.5"),
            duration: self.word(reading, "duration_estimate", pace, "short, medium or long; it scores 0.5"),
            domain: self.text("domain").zip(self.get("domain")).map(|(name, (line, _))| domain(reading, line, name)),
        };
        // The reason is always given, so that the text's first line is not taken for one.
        let reason = (FAILURE_REASON, self.text(FAILURE_REASON).unwrap_or_default());
        let others = [TASK_TYPE, TAGS].into_iter().filter_map(|key| Some((key, self.text(key)?)));
        let fields = others.chain([reason]).map(|(key, text)| (key.into(), text.into())).collect();
        Report {
            outcome: if status == Some(Ending::Success) { Outcome::Done } else { Outcome::Failed },
            content: Content { fields, ..Content::text(self.body) },
            outputs: Vec::new(),
            digest: Some(digest(whole.as_bytes())),
            original_at: None,
            grade,
        }
    }
}

pub(super) fn read(reading: &mut Reading, task: TaskId, bytes: &[u8]) {
    let text = yaml::text(bytes);
    let Some(front) = FrontMatter::of(&text) else {
        let cause = "it has no front matter between two `---` lines at its top, so it is left out";
        return reading.give_up(finding(1, cause));
    };
    let (report, persona) = (front.report(reading, &text), front.get("persona"));
    let label = front.text("subtask_id").and_then(|id| id.parse().ok());
    reading.propose(1, PersonaClaim::Result { task, label, persona: persona.map(|(_, name)| name.into()), report });
    persona.into_iter().for_each(|(line, name)| reading.propose(line, PersonaClaim::Known(name.into())));
}

/// A result handed to `task report` as a file, if it has the form of one, with what is wrong with it.
pub fn read_report(text: &str) -> Option<(Report, Vec<Finding>)> {
    let (text, mut reading) =
        (yaml::text(text.as_bytes()), Reading::new(Zone::of(&Team::default()), ReadMode::Adopting));
    let front = FrontMatter::of(&text).filter(|front| front.get("quality").or(front.get("subtask_id")).is_some())?;
    let mut report = Report { digest: None, ..front.report(&mut reading, &text) };
    report.content.text = report.content.text.filter(|body| !body.is_empty()).or(Some(text.clone()));
    Some((report, reading.findings))
}

#[cfg(test)]
mod tests {
    use super::bare;

    #[test]
    fn a_value_loses_its_quotes_and_its_comment() {
        for (value, is_prose, read) in [
            (" success   # success / failure", false, "success"),
            ("GREEN #best", false, "GREEN"),
            ("c#", false, "c#"),
            ("\"short\"  # or \"long\"", false, "short"),
            ("broke issue #12 # why", true, "broke issue #12"),
            (r#""said \"no\" # twice""#, true, "said \"no\" # twice"),
            ("'it''s'", true, "it's"),
            ("\"a\" then b", true, "\"a\" then b"),
            ("# nothing", false, ""),
        ] {
            assert_eq!(bare(value, is_prose), read);
        }
    }
}
