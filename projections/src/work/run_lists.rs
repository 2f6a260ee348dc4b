//! Lists of the runs that can be worked on, so that the run of a task which names none is found without a look at all.

use crate::kernel::state::{State, Stored};
use daicho_journal::{RunId, Seq, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, strum::Display)]
pub(crate) enum List {
    /// All of them, from the end of the line of open runs.
    #[strum(to_string = "newest")]
    Newest,
    /// The same, of those whose id ends in this number.
    #[strum(to_string = "numbered {0}")]
    Numbered(String),
    /// All of them, the latest request first. The lists below have this order too.
    #[strum(to_string = "latest")]
    Latest,
    #[strum(to_string = "approved")]
    Approved,
    /// Approved, and with no task yet.
    #[strum(to_string = "unbegun")]
    Unbegun,
    /// Approved, and with a live task or no task yet.
    #[strum(to_string = "unfinished")]
    Unfinished,
}

#[derive(Clone, Serialize, Deserialize)]
struct Member(RunId);

impl Stored for Member {
    const TABLE: &str = "run-list";
}

/// What decides a run's places in the lists.
#[derive(PartialEq)]
pub(super) struct Standing {
    pub turn: u64,
    pub requested_at: Timestamp,
    pub opened: Seq,
    pub is_approved: bool,
    pub has_tasks: bool,
    pub has_live_tasks: bool,
}

/// Text that sorts in the opposite order to `bytes`.
fn descending(bytes: impl IntoIterator<Item = u8>) -> String {
    bytes.into_iter().chain([0]).map(|byte| format!("{:02x}", !byte)).collect()
}

impl Standing {
    fn keys(&self, id: &RunId) -> Vec<String> {
        let by_turn = descending(self.turn.to_be_bytes().into_iter().chain(id.as_str().bytes()));
        let time = self.requested_at.utc();
        let by_request = [time.timestamp().abs_diff(i64::MIN), time.timestamp_subsec_nanos().into(), self.opened.0];
        let by_request = descending(by_request.into_iter().flat_map(u64::to_be_bytes));
        let number = id.as_str().rsplit('_').next().unwrap_or_default();
        let is_number = number.len() > 2 && number.bytes().all(|byte| byte.is_ascii_digit());
        let places = [
            (List::Newest, true, &by_turn),
            (List::Numbered(number.into()), is_number, &by_turn),
            (List::Latest, true, &by_request),
            (List::Approved, self.is_approved, &by_request),
            (List::Unbegun, self.is_approved && !self.has_tasks, &by_request),
            (List::Unfinished, self.is_approved && (!self.has_tasks || self.has_live_tasks), &by_request),
        ];
        places.into_iter().filter(|(_, is_in, _)| *is_in).map(|(list, _, order)| format!("{list} {order}")).collect()
    }
}

/// `None` stands for a run that cannot be worked on.
pub(super) fn relist(state: &mut State<'_>, id: &RunId, before: Option<Standing>, now: Option<Standing>) {
    if before != now {
        let [before, now] = [before, now].map(|standing| standing.map(|it| it.keys(id)).unwrap_or_default());
        before.iter().filter(|key| !now.contains(key)).for_each(|key| state.remove::<Member>(key));
        now.iter().filter(|key| !before.contains(key)).for_each(|key| state.put(key, &Member(id.clone())));
    }
}

impl List {
    /// It reads only as far as it is followed.
    pub fn members<'s, 'a>(&self, state: &'s State<'a>) -> impl Iterator<Item = RunId> + use<'s, 'a> {
        let prefix = format!("{self} ");
        state.walk(&prefix, &prefix).map(|Member(id)| id)
    }

    pub fn first(&self, state: &State<'_>) -> Option<RunId> {
        self.members(state).next()
    }

    /// Its member, if it has exactly one.
    pub fn only(&self, state: &State<'_>) -> Option<RunId> {
        let mut members = self.members(state);
        members.next().filter(|_| members.next().is_none())
    }
}
