//! Times, lengths of time and moments of the journal, as people type them.

use super::error::{CommandError, Result};
use crate::output::times;
use chrono::{Days, NaiveTime, TimeDelta};
use daicho_adapters::Workspace;
use daicho_adapters::dialects::words;
use daicho_journal::{Seq, Timestamp};
use daicho_projections::Zone;
use daicho_replay::Moment;

/// Parses a length of time, such as `2h`.
pub fn length(text: &str) -> std::result::Result<std::time::Duration, &'static str> {
    delta(text)
        .and_then(|delta| delta.to_std().ok())
        .ok_or("give a whole number and a unit, such as 90s, 30m, 2h or 1d")
}

fn delta(text: &str) -> Option<TimeDelta> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let seconds: i64 = match unit.trim_start() {
        "s" | "sec" | "seconds" => 1,
        "m" | "min" | "minutes" => 60,
        "h" | "hour" | "hours" => 3600,
        "d" | "day" | "days" => 86_400,
        "w" | "week" | "weeks" => 7 * 86_400,
        _ => return None,
    };
    TimeDelta::try_seconds(number.parse::<i64>().ok()?.checked_mul(seconds)?)
}

/// A whole day stands for its first moment, or with `at_end` for its last.
pub fn time(text: &str, zone: &Zone, at_end: bool) -> Result<Timestamp> {
    let now = Timestamp::now();
    let today = zone.local(now).date_naive();
    let edge = if at_end { NaiveTime::MIN - TimeDelta::microseconds(1) } else { NaiveTime::MIN };
    let is_date = !text.contains([':', '_', 'T']);
    let day = match text {
        "today" => Some(today),
        "yesterday" => today.checked_sub_days(Days::new(1)),
        _ => words::time(text, zone).filter(|_| is_date).map(|time| zone.local(time).date_naive()),
    };
    let clock = || ["%H:%M:%S", "%H:%M"].iter().find_map(|form| NaiveTime::parse_from_str(text, form).ok());
    (day.map(|day| zone.moment(day.and_time(edge))))
        .or((text == "now").then_some(now))
        .or_else(|| Some(now.utc().checked_sub_signed(delta(text.trim_end_matches("ago").trim_end())?)?.into()))
        .or_else(|| clock().map(|clock| zone.moment(today.and_time(clock))))
        .or_else(|| words::time(text, zone))
        .ok_or_else(|| {
            let hint = "write it as 2h, yesterday, 09:30, 2026-02-17, \"2026-02-17 09:30\" or in RFC 3339";
            CommandError::input("bad_time", format!("{text:?} is not a time"), hint)
        })
}

/// The value of `--at SEQ|TIME`.
pub fn moment(workspace: &Workspace, text: &str) -> Result<Moment> {
    Ok(match text.parse() {
        Ok(seq) => Moment::Seq(Seq(seq)),
        Err(_) => Moment::Time(time(text, &times::zone(workspace), true)?),
    })
}

/// The end of the last whole command at `--at SEQ|TIME`.
pub fn locate(workspace: &Workspace, text: &str) -> Result<Seq> {
    Ok(workspace.engine.locate(moment(workspace, text)?)?)
}
