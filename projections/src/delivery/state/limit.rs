//! The fold of usage limits.

use super::DeliveryState;
use crate::delivery::observation::Reading;
use daicho_journal::{Fact, Timestamp};
use serde::{Deserialize, Serialize};

/// The limit that an agent is at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    /// The end that the CLI stated.
    pub until: Option<Timestamp>,
    pub retry: Timestamp,
    /// How many refusals in a row have named no end.
    pub(crate) refusals: u32,
    /// A line has been submitted since.
    pub(crate) retried: bool,
    /// The operator has been told.
    pub(crate) told: bool,
}

/// Runs after the rest of the delivery fold.
pub(super) fn fold(delivery: &mut DeliveryState, fact: &Fact) {
    let limited = Reading::Limited.into_str();
    match (fact, &mut delivery.limit) {
        (Fact::LimitReached { until, retry, .. }, limit) => {
            let (before, told) = limit.as_ref().map_or((0, false), |limit| (limit.refusals, limit.told));
            let refusals = if until.is_some() { 0 } else { before + 1 };
            *limit = Some(Limit { until: *until, retry: *retry, refusals, retried: false, told });
            // A reminder that was refused has not been ignored.
            delivery.escalation = None;
        }
        (Fact::LimitEnded { .. } | Fact::AgentLaunched { .. }, limit) => {
            *limit = None;
            delivery.held.take_if(|held| held.reason == limited);
        }
        (Fact::DeliverySubmitted { .. }, Some(limit)) => limit.retried = true,
        (Fact::DeliveryEscalated { reason, .. }, Some(limit)) if reason == limited => limit.told = true,
        // A retry clears the hold, and the operator's item must outlast that.
        (Fact::DeliveryHeld { reason, .. }, Some(limit)) if reason == limited && limit.told => {
            let untold = delivery.held.iter_mut().filter(|held| !held.told.contains(reason));
            untold.for_each(|held| held.told.push(reason.clone()));
        }
        _ => {}
    }
}
