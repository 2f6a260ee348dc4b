//! A CLI's notice of a usage limit: finding it on the screen, and reading the end that it states.

use super::cells::Row;
use super::marker::{Marker, matches};
use crate::workspace::detect::local_timezone;
use chrono::{Month, NaiveTime, TimeDelta};
use daicho_journal::Timestamp;
use daicho_projections::delivery::{LimitNotice, StatedEnd};
use daicho_projections::shorten;
use regex_lite::Regex;
use serde::Deserialize;
use std::borrow::Cow;
use std::sync::LazyLock;

/// A narrow pane wraps a notice over this many rows at most.
const NOTICE_ROWS: usize = 6;
const LONGEST_TEXT: usize = 300;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct LimitMarkers {
    /// Tried on a row joined with those that it wraps into.
    notice: Option<Marker>,
    /// The first row of a prompt or a reply. A notice above one is old.
    turn: Option<Marker>,
    /// In a notice, says that the CLI will go on by itself.
    resumes: Option<Marker>,
    /// The bar before each row of a boxed text. A paragraph in a box counts as one row.
    edge: Option<Marker>,
}

impl LimitMarkers {
    /// The notices after the last prompt or reply `above` the composer, and those `below` it.
    pub fn find(&self, above: &[Row], below: &[Row]) -> Option<LimitNotice> {
        let mut texts = self.last_notices(above);
        texts.extend(self.last_notices(below));
        (!texts.is_empty()).then(|| self.read(&texts.join(" "), None))
    }

    /// The texts of `rows`, with each boxed paragraph joined, and a box's blank rows empty.
    fn unboxed<'a>(&self, rows: &'a [Row]) -> Vec<Cow<'a, str>> {
        let (mut texts, mut is_in_paragraph) = (Vec::<Cow<'_, str>>::new(), false);
        for Row { text, .. } in rows {
            let boxed = self.edge.as_ref().and_then(|edge| edge.0.find(text)).map(|edge| text[edge.end()..].trim());
            match (boxed, texts.last_mut().filter(|_| is_in_paragraph)) {
                (Some(""), _) => texts.push("".into()),
                (Some(words), Some(paragraph)) => paragraph.to_mut().extend([" ", words]),
                _ => texts.push(text.into()),
            }
            is_in_paragraph = boxed.is_some_and(|words| !words.is_empty());
        }
        texts
    }

    fn last_notices(&self, rows: &[Row]) -> Vec<String> {
        let rows = self.unboxed(rows);
        let (mut found, mut end) = (Vec::new(), rows.len());
        for (first, row) in rows.iter().enumerate().rev() {
            if row.is_empty() {
                end = first;
                continue;
            }
            let wrapped = rows[first + 1..end].iter().take(NOTICE_ROWS - 1);
            let text = wrapped.fold(row.to_string(), |text, row| format!("{text} {}", row.trim()));
            if matches(&self.notice, &text) {
                found.insert(0, text.trim().to_owned());
                end = first;
            } else if matches(&self.turn, row) {
                break;
            }
        }
        found
    }

    pub fn read(&self, text: &str, at: Option<Timestamp>) -> LimitNotice {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let end = span(&text).or_else(|| clock_time(&text, local_timezone));
        LimitNotice { end, at, resumes: matches(&self.resumes, &text), text: shorten(&text, LONGEST_TEXT).into() }
    }
}

const LEAD_IN: &str = r"(?i)\b(?:resets?|again|retry(?:ing)?|automatically)";
const SPAN_PART: &str = r"(\d{1,6}) ?(d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?\b";

fn pattern(text: &str) -> Option<Regex> {
    Regex::new(text).ok()
}

/// Such as "try again in 2 days 3 hours".
fn span(text: &str) -> Option<StatedEnd> {
    static WHOLE: LazyLock<Option<Regex>> =
        LazyLock::new(|| pattern(&format!("{LEAD_IN} (?:in|after)(?: about)?(?:,? (?:and |~)?{SPAN_PART})+")));
    static PART: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(SPAN_PART));
    let whole = WHOLE.as_ref()?.find(text)?.as_str().to_lowercase();
    let seconds = PART.as_ref()?.captures_iter(&whole).map(|part| {
        let unit = match &part[2] {
            "d" => 86_400,
            "h" => 3_600,
            "m" => 60,
            _ => 1,
        };
        part[1].parse::<i64>().unwrap_or_default() * unit
    });
    TimeDelta::try_seconds(seconds.sum()).map(StatedEnd::In)
}

/// Such as "resets Apr 1 at 9am (Asia/Tokyo)". A CLI that names no zone means the machine's.
fn clock_time(text: &str, local_zone: fn() -> String) -> Option<StatedEnd> {
    static FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let named = r"(?<name>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* (?<day>\d\d?)(?:st|nd|rd|th)?";
        let date = format!(r"(?: {named}(?:,? (?<year>\d{{4}}))?| (?<y>\d{{4}})-(?<m>\d\d)-(?<d>\d\d))?");
        let time = r"(?:,?(?: at)? (?<hour>\d\d?)(?::(?<minute>\d\d)(?::(?<second>\d\d))?)? ?(?<half>[ap]m)?)?";
        let short = r"(?<short>UTC|GMT|(?-i:[A-Z]{1,4}T))\b(?<offset> ?[+-]\d[\d:]*)?";
        pattern(&format!(r"{LEAD_IN}(?: at| on)?{date}{time}(?: ?\((?<zone>\w+/[\w/+ -]+)\)| ?\(?{short})?"))
    });
    FORM.as_ref()?.captures_iter(text).find_map(|found| {
        let word = |name| found.name(name).map(|word| word.as_str());
        let number = |name| word(name).and_then(|digits| digits.parse::<u32>().ok());
        let month = word("name").and_then(|name| name.parse::<Month>().ok()).map(|month| month.number_from_month());
        let month_and_day = month.or(number("m")).zip(number("day").or(number("d")));
        let hour = match (number("hour"), word("half")) {
            (Some(hour), Some(half)) => hour % 12 + if half.eq_ignore_ascii_case("pm") { 12 } else { 0 },
            (Some(hour), None) if word("minute").is_some() => hour,
            _ => month_and_day.map(|_| 0)?,
        };
        let time = NaiveTime::from_hms_opt(hour, number("minute").unwrap_or(0), number("second").unwrap_or(0))?;
        let zone = match word("offset") {
            // The database's names for fixed offsets have the opposite sign, and whole hours only.
            Some(offset) => format!("Etc/GMT{:+}", -offset.trim().trim_end_matches(":00").parse::<i8>().ok()?),
            None => word("zone").or(word("short")).map_or_else(local_zone, |zone| zone.replace(' ', "")),
        };
        let year = word("year").or(word("y")).and_then(|year| year.parse().ok());
        Some(StatedEnd::At { year, month_and_day, time, zone })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boxed_notice_counts_only_as_the_last_turn() {
        let profile = crate::workspace::config::reader::parse_shipped(include_str!("../../../data/clis/opencode.yaml"));
        let markers = LimitMarkers::deserialize(&profile.unwrap()["limit"]).unwrap();
        let find = |above: &str, below: &str| {
            let [above, below] = [above, below].map(crate::agents::cells::rows);
            markers.find(&above, &below).map(|notice| (notice.text, notice.resumes))
        };
        let boxed = |text: &str| format!("  ┃\n  ┃  {text}\n  ┃\n\n");
        let refusal = |text: &str| boxed("Go on") + &boxed(text) + "     ▣  Build\n\n";
        let twice = refusal("Rate limit") + &refusal("Your usage\n  ┃  limit is\n  ┃  reached");
        assert_eq!(find(&twice, ""), Some(("┃ Your usage limit is reached".into(), false)));
        assert_eq!(find(&(twice + &refusal("Server error")), ""), None);
        assert_eq!(find(&(boxed("Add a rate limit") + "     Done.\n"), ""), None);
        let countdown = |time: &str| format!("⬝⬝■■ Slow down [retrying in {time} attempt #1]");
        assert_eq!(find("", &countdown("2h")), Some((countdown("2h"), true)));
        assert_eq!(find("", &countdown("8s")), None);
    }

    #[test]
    fn a_stated_end_is_read_in_its_own_zone() {
        // 21:00 in Tokyo, and 13:00 in Berlin.
        let written = "2026-12-30T12:00:00Z".parse().unwrap();
        for (text, end) in [
            ("limit · resets 2:30pm (America/New_York)", Some("2026-12-30T19:30:00Z")),
            ("limit · resets 12am (Asia/To kyo)", Some("2026-12-30T15:00:00Z")),
            ("limit · resets 9am (Asia/Tokyo)", Some("2026-12-31T00:00:00Z")),
            ("limit · resets 8:59pm (Asia/Tokyo)", Some("2026-12-30T11:59:00Z")),
            ("limit · resets Jan 2 at 9am (UTC)", Some("2027-01-02T09:00:00Z")),
            ("Try again at 8:01 PM.", Some("2026-12-30T19:01:00Z")),
            ("try again at Jan 3rd, 2027 12:05 PM.", Some("2027-01-03T11:05:00Z")),
            ("continuing automatically at 16:45 · esc to cancel", Some("2026-12-30T15:45:00Z")),
            ("it will reset on 2027-01-01.", Some("2026-12-31T23:00:00Z")),
            ("Try again in 2 days 3 hours 5 minutes.", Some("2027-01-01T15:05:00Z")),
            ("resets in 1h 30m", Some("2026-12-30T13:30:00Z")),
            ("[retrying in 2h 3m attempt #1]", Some("2026-12-30T14:03:00Z")),
            ("[retrying in ~2 days attempt #1]", Some("2027-01-01T12:00:00Z")),
            ("It will reset in 1 hour 5 minutes.", Some("2026-12-30T13:05:00Z")),
            ("Try again later · done 6:01 PM", None),
            ("resets 5pm (Mars/Olympus)", None),
            ("resets 9am (UTC+9)", Some("2026-12-31T00:00:00Z")),
            ("resets 9am GMT-05:00", Some("2026-12-30T14:00:00Z")),
            ("resets 9am (UTC+5:30)", None),
            ("resets 4pm (PST)", None),
            ("resets Dec 1, 9am", None),
            ("try again at 99:99", None),
            ("try again in 999999 days", None),
        ] {
            let stated = span(text).or_else(|| clock_time(text, || "Europe/Berlin".into()));
            assert_eq!(stated.and_then(|it| it.after(written)), end.map(|end| end.parse().unwrap()), "{text}");
        }
    }
}
