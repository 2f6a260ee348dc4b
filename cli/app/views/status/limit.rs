//! The usage limit that an agent is at.

use daicho_journal::Timestamp;
use daicho_projections::Zone;
use daicho_projections::delivery::Limit;
use serde::Serialize;

#[derive(Serialize)]
pub struct LimitView {
    until: Option<Timestamp>,
    retry: Timestamp,
    #[serde(skip)]
    zone: Zone,
}

impl LimitView {
    pub fn of(limit: &Limit, zone: Zone) -> LimitView {
        LimitView { until: limit.until, retry: limit.retry, zone }
    }

    pub fn describe(&self, now: Timestamp) -> String {
        let time = self.until.unwrap_or(self.retry);
        let is_within_a_day = (time.utc() - now.utc()).num_days() == 0;
        let time = self.zone.local(time).format(if is_within_a_day { "%H:%M" } else { "%Y-%m-%d %H:%M" });
        if self.until.is_some() { format!("limited until {time}") } else { format!("limited, next try at {time}") }
    }
}
