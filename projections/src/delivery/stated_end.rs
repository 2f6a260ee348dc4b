//! The end of a usage limit as a CLI states it, and the moment that this means.

use crate::kernel::zone::Zone;
use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta};
use daicho_journal::Timestamp;

/// A CLI may go on naming a time that has just passed. That does not mean the same time tomorrow.
const JUST_PASSED: TimeDelta = TimeDelta::hours(3);
const FURTHEST: TimeDelta = TimeDelta::days(180);

#[derive(Clone, Debug, PartialEq)]
pub enum StatedEnd {
    In(TimeDelta),
    At { year: Option<i32>, month_and_day: Option<(u32, u32)>, time: NaiveTime, zone: String },
}

impl StatedEnd {
    /// What it means in a notice that was `written` then.
    pub fn after(&self, written: Timestamp) -> Option<Timestamp> {
        let end = match self {
            StatedEnd::In(span) => written.utc().checked_add_signed(*span)?.into(),
            StatedEnd::At { year, month_and_day, time, zone } => {
                let (zone, earliest) = (Zone::named(zone)?, Timestamp::from(written.utc() - JUST_PASSED));
                let today = zone.local(earliest).date_naive();
                let days = match *month_and_day {
                    Some((month, day)) => {
                        [0, 1].map(|later| NaiveDate::from_ymd_opt(year.unwrap_or(today.year() + later), month, day))
                    }
                    None => [Some(today), today.succ_opt()],
                };
                days.into_iter().flatten().map(|day| zone.moment(day.and_time(*time))).find(|end| *end >= earliest)?
            }
        };
        (end.utc() - written.utc() <= FURTHEST).then_some(end)
    }
}
