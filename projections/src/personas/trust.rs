//! Trust: a score from 0 to 100 that results move, and without which a persona gets no high-risk work.

use daicho_journal::{Ending, Quality, Risk};

pub const INITIAL: u8 = 50;

pub const NEEDED_FOR_HIGH_RISK: u8 = 30;

pub fn allows(trust: u8, risk: Risk) -> bool {
    risk != Risk::High || trust >= NEEDED_FOR_HIGH_RISK
}

pub fn after(trust: u8, status: Ending, quality: Option<Quality>) -> u8 {
    let change = match (status, quality) {
        (Ending::Failure, _) => -10,
        (Ending::Success, Some(Quality::Green)) => 5,
        (Ending::Success, Some(Quality::Yellow)) => 2,
        _ => 0,
    };
    trust.saturating_add_signed(change).min(100)
}
