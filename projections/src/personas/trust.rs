//! Trust: a score from 0 to 100 that results move, and without which a persona gets no high-risk work.

use daicho_journal::{Ending, Quality, Risk};

pub const INITIAL: u8 = 50;

pub const NEEDED_FOR_HIGH_RISK: u8 = 30;

pub fn allows(trust: u8, risk: Risk) -> bool {
    risk != Risk::High || trust >= NEEDED_FOR_HIGH_RISK
}

/// How far one result moves trust.
pub(super) fn change(status: Ending, quality: Option<Quality>) -> i8 {
    match (status, quality) {
        (Ending::Failure, _) => -10,
        (Ending::Success, Some(Quality::Green)) => 5,
        (Ending::Success, Some(Quality::Yellow)) => 2,
        _ => 0,
    }
}

pub(super) fn moved(trust: u8, change: i64) -> u8 {
    (i64::from(trust) + change).clamp(0, 100) as u8
}
