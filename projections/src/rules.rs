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
        Trust = "trust",
        Routing = "routing",
        Authority = "authority",
        DeclarationMismatch = "declaration-mismatch",
        DeclarationMissing = "declaration-missing",
        OpenWarning = "gate-open-warning",
        ErrorWarning = "gate-error-warning",
        ConfigApproval = "config-approval",
        InstructionUpdates = "instruction-updates",
        IndependentReview = "independent-review",
        ArchiveReview = "archive-review",
    }
}

/// The name under which a contradicted `--as` is refused. It cannot be turned off.
pub const IDENTITY: &str = "identity";

/// Every rule that a team can set, its gates included.
pub fn names(team: &Team) -> Vec<String> {
    Rule::ALL.iter().map(Rule::to_string).chain(team.gates.iter().map(|gate| gate.name.clone())).collect()
}

/// The setting of a rule, or of a gate.
pub fn mode_of(team: &Team, name: &str) -> Mode {
    team.rules.get(name).copied().unwrap_or(team.other_rules)
}

impl Rule {
    pub fn mode(self, team: &Team) -> Mode {
        mode_of(team, self.as_str())
    }

    pub fn is_on(self, team: &Team) -> bool {
        self.mode(team) != Mode::Off
    }
}
