//! The rules by name. Each is checked in the module of the concept it guards.

use daicho_journal::{Mode, Team, words};

words! {
    Rule {
        PlanApproval = "plan-approval",
        ResultReview = "result-review",
        VerdictRevision = "verdict-revision",
        SelfReview = "self-review",
        RoundLimit = "round-limit",
        Dependencies = "dependencies",
        SingleClaim = "single-claim",
        OutputConflict = "output-conflict",
        WaitInLine = "wait-in-line",
        OpenTasks = "open-tasks",
        Routing = "routing",
        Authority = "authority",
    }
}

/// The name under which a contradicted `--as` is refused. It cannot be turned off.
pub const IDENTITY: &str = "identity";

impl Rule {
    pub fn mode(self, team: &Team) -> Mode {
        team.rules.get(self.as_str()).copied().unwrap_or(team.other_rules)
    }

    pub fn is_on(self, team: &Team) -> bool {
        self.mode(team) != Mode::Off
    }
}
