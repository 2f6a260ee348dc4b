//! The many spellings of a status, a verdict, an id and a time.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};
use daicho_journal::{Outcome, Timestamp, Verdict};
use daicho_projections::Zone;
use daicho_projections::work::runs::RunStatus;
use daicho_projections::work::tasks::Status;
use std::str::FromStr;

fn plain(word: &str) -> String {
    let narrow =
        |c: char| char::from_u32(u32::from(c).wrapping_sub(0xfee0)).filter(char::is_ascii_graphic).unwrap_or(c);
    let word: String = word.trim().chars().map(narrow).collect();
    word.trim_end_matches(['.', '。']).to_lowercase().replace(['-', ' '], "_")
}

/// Whether a status says that the slot is empty.
pub(super) fn is_idle(word: &str) -> bool {
    matches!(plain(word).as_str(), "idle" | "standby" | "none" | "待機")
}

pub(super) fn task_status(word: &str) -> Option<Status> {
    Some(match plain(word).as_str() {
        "assigned" | "pending" | "todo" | "acknowledged" | "ready" | "queued" | "new" | "open" => Status::Assigned,
        "blocked" | "pending_blocked" | "waiting" | "on_hold" | "paused" => Status::Blocked,
        "in_progress" | "inprogress" | "working" | "running" | "started" | "doing" | "active" | "dispatched"
        | "delegated" | "進行中" => Status::InProgress,
        "in_review" | "review" | "pending_review" => Status::InReview,
        "done" | "completed" | "complete" | "finished" | "pass" | "passed" | "success" | "ok" | "closed" | "完了" => {
            Status::Done
        }
        "failed" | "fail" | "failure" | "error" | "失敗" => Status::Failed,
        "cancelled" | "canceled" | "aborted" | "waived" | "skipped" | "中止" => Status::Cancelled,
        _ => return None,
    })
}

/// How a report says its task ended; `Some(None)` if it says that it has not.
pub fn outcome(word: &str) -> Option<Option<Outcome>> {
    Some(match task_status(word) {
        Some(Status::Done | Status::InReview) => Some(Outcome::Done),
        // The work was not done, and whether that matters is not for daicho to say.
        Some(Status::Cancelled) if matches!(plain(word).as_str(), "waived" | "skipped") => return None,
        Some(Status::Failed | Status::Cancelled) => Some(Outcome::Failed),
        Some(Status::Blocked) => Some(Outcome::Blocked),
        Some(_) => None,
        None if is_idle(word) => None,
        None => return None,
    })
}

/// Whether a status or a verdict says that work fell short, in whatever way.
pub(super) fn is_shortfall(word: &str) -> bool {
    let first = word.split([' ', '(', '（', ':', ',']).next().unwrap_or(word);
    [word, first].into_iter().any(|word| {
        matches!(task_status(word), Some(Status::Failed | Status::Cancelled | Status::Blocked))
            || verdict(word) == Some(Verdict::Revise)
            || ["partial", "incomplete", "not_", "unfinished", "timeout", "timed_out", "一部", "未完"]
                .iter()
                .any(|start| plain(word).starts_with(start))
    })
}

pub(super) fn run_status(word: &str) -> Option<RunStatus> {
    Some(match task_status(word)? {
        Status::Todo | Status::Assigned => RunStatus::Pending,
        Status::InProgress | Status::InReview => RunStatus::InProgress,
        Status::Blocked => RunStatus::Paused,
        Status::Done => RunStatus::Done,
        Status::Failed | Status::Cancelled => RunStatus::Cancelled,
    })
}

pub fn verdict(word: &str) -> Option<Verdict> {
    match plain(word).as_str() {
        "ok" | "pass" | "passed" | "go" | "conditional_pass" | "conditional_go" | "approve" | "approved" => {
            Some(Verdict::Ok)
        }
        "revise" | "fail" | "failed" | "no_go" | "nogo" | "ng" | "reject" | "rejected" => Some(Verdict::Revise),
        _ => None,
    }
}

/// How an agent's last message says that its work ended, by the phrases that shogun's stop hook listens for.
pub fn last_words(message: &str) -> Option<Outcome> {
    let message = message.to_lowercase();
    let says = |first: &str, then: &str| {
        message.lines().any(|line| line.split_once(first).is_some_and(|(_, rest)| rest.contains(then)))
    };
    let any = |phrases: &[(&str, &str)]| phrases.iter().any(|(first, then)| says(first, then));
    let done = [
        ("任務完了", ""),
        ("完了でござる", ""),
        ("タスク完了", ""),
        ("task completed", ""),
        ("報告yaml", "更新"),
        ("report", "updated"),
    ];
    let failed = [("エラー", "中断"), ("失敗", "中断"), ("見つからない", "中断"), ("abort", ""), ("failed", "stop")];
    any(&done).then_some(Outcome::Done).or(any(&failed).then_some(Outcome::Failed))
}

/// An id as a file gives it, with `_` for each character that an id cannot have.
pub fn id<T: FromStr>(word: &str) -> Option<T> {
    let word = word.trim();
    word.parse().ok().or_else(|| {
        let kept = word.trim_start_matches(|c: char| !c.is_alphanumeric()).chars().take(30);
        kept.map(|c| if c.is_alphanumeric() || "-.".contains(c) { c } else { '_' }).collect::<String>().parse().ok()
    })
}

/// A date with or without a time. Without an offset it is in `zone`. One that can be read both day first and month
/// first, such as 01/02/2026, is not guessed.
pub fn time(text: &str, zone: &Zone) -> Option<Timestamp> {
    const DATES: [&str; 10] = [
        "%Y-%m-%d",
        "%Y.%m.%d",
        "%Y%m%d",
        "%d-%m-%Y",
        "%m-%d-%Y",
        "%d.%m.%Y",
        "%d %B %Y",
        "%d-%B-%Y",
        "%B %d %Y",
        "%a %d %B %Y",
    ];
    const CLOCKS: [&str; 8] =
        ["T%H:%M:%S%.f", " %H:%M:%S%.f", "T%H:%M", " %H:%M", "T%H%M%S", "_%H%M%S", " %I:%M %p", " %I:%M:%S %p"];
    let mut parts: Vec<&str> = text.split_whitespace().filter(|part| !part.ends_with("曜日")).collect();
    // `date` puts the year last: Tue Feb 17 09:30:00 UTC 2026.
    if let [_, month, day, ref clock @ .., year] = parts[..]
        && clock.first().is_some_and(|clock| clock.contains(':'))
        && year.parse::<u16>().is_ok()
    {
        parts = [&[month, day, year], clock].concat();
    }
    let text = parts.join(" ").replace(['/', '年', '月'], "-").replace(['日', ','], " ");
    let zones = [("JST", "+09:00"), ("UTC", "+00:00"), ("GMT", "+00:00"), ("Z", "+00:00")];
    let named = zones.iter().find_map(|(name, offset)| Some(format!("{}{offset}", text.strip_suffix(name)?)));
    let text = named.as_deref().unwrap_or(text.trim_end());
    let read = |date: &str| {
        let (day, rest) =
            NaiveDate::parse_and_remainder(text, date).ok().filter(|(day, _)| (1900..=9000).contains(&day.year()))?;
        if rest.is_empty() {
            return Some(zone.moment(day.and_time(NaiveTime::MIN)));
        }
        let zoned =
            |clock: &str| Some(DateTime::parse_from_str(text, &format!("{date}{clock} %#z")).ok()?.to_utc().into());
        CLOCKS.into_iter().find_map(|clock| {
            zoned(clock).or_else(|| Some(zone.moment(day.and_time(NaiveTime::parse_from_str(rest, clock).ok()?))))
        })
    };
    let mut readings = DATES.into_iter().filter_map(read);
    let first = readings.next()?;
    readings.all(|other| other == first).then_some(first)
}

/// Local time with its offset, to the second.
pub(super) fn stamp(time: Timestamp, zone: &Zone) -> String {
    zone.local(time).format("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_of_a_time_agree() {
        let (tokyo, expected) = (Zone::named("Asia/Tokyo").unwrap(), "2026-02-17T00:30:00Z".parse().ok());
        for text in [
            "2026-02-17T09:30:00+09:00",
            "2026-02-17T09:30:00+0900",
            "2026-02-17T00:30:00.000Z",
            "2026-02-17 09:30:00 JST",
            "2026-02-17 00:30:00 UTC",
            "2026-02-17T09:30:00",
            "2026/2/17 9:30",
            "2026年2月17日 09:30",
            "20260217_093000",
            "17/02/2026 09:30:00",
            "17.02.2026 09:30",
            "2/17/2026 9:30 AM",
            "17 Feb 2026 09:30:00",
            "February 17, 2026 09:30",
            "Tue, 17 Feb 2026 00:30:00 GMT",
            "Tue Feb 17 00:30:00 UTC 2026",
            "Tue Feb 17 09:30:00 AM JST 2026",
            "2026年 2月17日 火曜日 09:30:00 JST",
        ] {
            assert_eq!(time(text, &tokyo), expected, "{text}");
        }
        assert_eq!([time("01/02/03", &tokyo), time("01/02/2026", &tokyo)], [None; 2]);
    }
}
