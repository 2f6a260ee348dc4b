//! Usage limits: recording one, holding the agent until it ends, and trying again.
//!
//! A CLI's notice stays on its screen after the limit has ended. So a notice is recorded once, and counts as a new
//! refusal only after another line has been submitted.

use super::{DeliveryStep, Moment};
use crate::delivery::observation::{LimitNotice, Reading};
use crate::delivery::state::ResetStage;
use daicho_journal::{ResetMethod, Timestamp};
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(3600);
/// Claude Code goes on by itself up to about 95 s after the stated time.
const RESUMES_WITHIN: Duration = Duration::from_secs(180);
/// A session's limit lasts five hours at most. The operator is told of one that ends later than this.
const IN_SIGHT: Duration = Duration::from_secs(6 * 3600);
/// The operator is also told after this many refusals in a row that name no end.
const REFUSALS_TOLD: u32 = 4;
const LOOK_INTERVAL: Duration = Duration::from_secs(2);

fn after(time: Timestamp, pause: Duration) -> Timestamp {
    (time.utc() + pause).into()
}

impl Moment<'_> {
    fn last_input(&self) -> Option<Timestamp> {
        self.inputs.delivery.pasted.max(self.inputs.delivery.launched)
    }

    /// A record that has nothing of the last line is that of an earlier conversation.
    fn notice(&self) -> Option<&LimitNotice> {
        let is_current = |at| Some(at) >= self.last_input();
        self.observation.limits.iter().find(|notice| notice.at.is_none_or(is_current))
    }

    fn reach(&self, notice: &LimitNotice) -> DeliveryStep {
        // The earliest that it can have been written. Too early costs one retry; too late can cost a day.
        let known = notice.at.or(self.last_input().max(self.memory.motion.changed_after));
        let written = known.map_or(self.now, |at| at.min(self.now));
        let stated = notice.end.as_ref().and_then(|end| end.after(written));
        let stated = stated.filter(|end| known.is_some() || end.since(self.now) <= IN_SIGHT);
        let refusals = self.inputs.delivery.limit.as_ref().map_or(0, |limit| limit.refusals);
        let first = Duration::from_secs(self.inputs.config.limit_retry_secs.into());
        let back_off = after(written, (first * 2u32.pow(refusals.min(12))).min(LONGEST_BACK_OFF.max(first)));
        let until = stated.filter(|end| *end > written);
        // A time of day comes without its seconds, so the limit may last to the end of that minute.
        let end_of_minute = stated.map(|end| after(end, MINUTE)).filter(|end| (written..back_off).contains(end));
        DeliveryStep::Limit { until, retry: until.or(end_of_minute).unwrap_or(back_off), text: notice.text.clone() }
    }

    /// The step that a limit calls for. `None` leaves the pane to the ordinary rules, which wake it if a retry is due.
    pub(super) fn at_limit(&self) -> Option<DeliveryStep> {
        let (inputs, reading) = (self.inputs, self.observation.reading);
        // Another model or CLI is a way out of a limit, and a resumed conversation shows its old notice.
        if inputs.delivery.queue.first().is_some_and(|queued| {
            queued.stage == ResetStage::Cleared
                || matches!(queued.method, Some(ResetMethod::Model | ResetMethod::Restart))
        }) {
            return None;
        }
        let is_pending = inputs.is_urgent() || inputs.oldest().is_some();
        // A CLI that counts down to its own retry may look busy all that time.
        let counts_down = reading == Reading::Busy && self.notice().is_some_and(|notice| notice.resumes);
        let is_at_rest = counts_down || matches!(reading, Reading::Idle | Reading::Draft | Reading::Dialog);
        let notice = self.notice().filter(|_| is_at_rest);
        if let Some(notice) = notice.filter(|_| is_pending && inputs.limit().is_none()) {
            return Some(self.once_calm(self.reach(notice)));
        }
        let limit = inputs.delivery.limit.as_ref()?;
        // After a retry, a busy CLI may only be repeating its request.
        let has_gone_on =
            self.notice().is_none() && (reading == Reading::Idle || (reading == Reading::Busy && !limit.retried));
        if has_gone_on {
            return Some(self.once_calm(DeliveryStep::EndLimit));
        }
        let resumes = self.observation.limits.iter().any(|notice| notice.resumes);
        let rest = after(limit.retry, if resumes { RESUMES_WITHIN } else { Duration::ZERO }).since(self.now);
        let wait = DeliveryStep::Wait(rest.min(LOOK_INTERVAL));
        if !is_pending {
            return Some(if limit.retried || rest.is_zero() { DeliveryStep::EndLimit } else { wait });
        }
        if !(reading == Reading::Idle || counts_down) || rest.is_zero() {
            return None;
        }
        let has_no_end = limit.refusals >= REFUSALS_TOLD || rest > IN_SIGHT;
        Some(if inputs.held() != Some(Reading::Limited.into_str()) {
            DeliveryStep::Hold(Reading::Limited)
        } else if has_no_end && !limit.told {
            DeliveryStep::Alert(Reading::Limited)
        } else {
            wait
        })
    }
}
