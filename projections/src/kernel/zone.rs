//! The team's time zone, from a bundled database, so that every machine renders the same local times.

use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, TimeDelta, Utc};
use daicho_journal::{Team, Timestamp};
use jiff::tz::{TimeZone, TimeZoneDatabase};

#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    pub fn named(name: &str) -> Option<Zone> {
        TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown()).map(Zone)
    }

    pub fn of(team: &Team) -> Zone {
        Zone::named(&team.timezone).unwrap_or(Zone(TimeZone::UTC))
    }

    pub fn local(&self, moment: Timestamp) -> DateTime<FixedOffset> {
        let seconds = jiff::Timestamp::from_second(moment.utc().timestamp()).map(|at| self.0.to_offset(at).seconds());
        moment.utc().with_timezone(&seconds.ok().and_then(FixedOffset::east_opt).unwrap_or(Utc.fix()))
    }

    /// The moment at which a wall clock in this zone shows `local`. Around a change of the clocks, a time that
    /// occurs twice is the earlier one, and a time that is skipped is read with the offset from before the change.
    pub fn moment(&self, local: NaiveDateTime) -> Timestamp {
        let as_utc = local.and_utc();
        let offset = jiff::Timestamp::from_second(as_utc.timestamp())
            .and_then(|clock| self.0.to_timestamp(TimeZone::UTC.to_datetime(clock)))
            .map_or(0, |moment| as_utc.timestamp() - moment.as_second());
        (as_utc - TimeDelta::seconds(offset)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_times_follow_daylight_saving() {
        let zone = Zone::named("Europe/Berlin").unwrap();
        for (utc, local) in [("2026-01-05T11:00:00Z", "12:00 +01:00"), ("2026-07-05T11:00:00Z", "13:00 +02:00")] {
            let moment: Timestamp = utc.parse().unwrap();
            assert_eq!(zone.local(moment).format("%H:%M %:z").to_string(), local);
            assert_eq!(zone.moment(zone.local(moment).naive_local()), moment);
        }
    }

    #[test]
    fn skipped_and_repeated_times_are_read_with_the_earlier_offset() {
        let zone = Zone::named("Europe/Berlin").unwrap();
        for (local, utc) in
            [("2026-03-29T02:30:00", "2026-03-29T01:30:00Z"), ("2026-10-25T02:30:00", "2026-10-25T00:30:00Z")]
        {
            assert_eq!(zone.moment(local.parse().unwrap()), utc.parse().unwrap());
        }
    }
}
