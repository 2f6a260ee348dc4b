//! Identifiers. Whatever can become part of a path or a typed line is checked when it is parsed.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// An event's position in the journal, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Seq(pub u64);

impl Seq {
    pub fn next(self) -> Seq {
        Seq(self.0 + 1)
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{text:?} is not a valid {what}: use up to 120 letters, digits, `_`, `-` and `.`, starting with a letter or digit"
)]
pub struct BadId {
    what: &'static str,
    text: String,
}

fn is_segment(text: &str) -> bool {
    text.len() <= 120
        && text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident, $what:literal, $segments:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadId;
            fn try_from(text: String) -> Result<Self, BadId> {
                if $segments.contains(&text.split('/').count()) && text.split('/').all(is_segment) {
                    Ok(Self(text))
                } else {
                    Err(BadId { what: $what, text })
                }
            }
        }

        impl FromStr for $name {
            type Err = BadId;
            fn from_str(text: &str) -> Result<Self, BadId> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

identifier!(
    /// An agent, a persona (`name` or `team/role`), the operator or daicho itself.
    AgentId, "agent name", 1..=2
);
identifier!(RunId, "run id", 1..=1);
identifier!(
    /// A task's id within its run, such as `T3`.
    TaskName, "task id", 1..=1
);
identifier!(
    /// `RUN/ID`.
    TaskId, "task id", 2..=2
);

/// Declares an id that daicho gives out itself. Stored ones are taken as they are, so any text is one.
macro_rules! issued_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

issued_id!(
    /// Such as `plan_001`.
    PlanId
);
issued_id!(
    /// One round of review: `SUBJECT.rN`.
    ReviewId
);
issued_id!(
    /// Such as `Q1`.
    QuestionId
);
issued_id!(
    /// Such as `W-001`.
    WarningId
);

impl AgentId {
    /// The human.
    pub fn operator() -> AgentId {
        AgentId("operator".into())
    }

    /// The author of consequences, such as a task released when its prerequisite ends.
    pub fn system() -> AgentId {
        AgentId("daicho".into())
    }

    pub fn is_operator(&self) -> bool {
        self.0 == "operator"
    }

    pub fn is_system(&self) -> bool {
        self.0 == "daicho"
    }
}

impl RunId {
    /// The run of work that belongs to no request.
    pub fn adhoc() -> RunId {
        RunId("adhoc".into())
    }
}

impl TaskName {
    pub fn numbered(number: u64) -> TaskName {
        TaskName(format!("T{number}"))
    }
}

impl From<&RunId> for TaskName {
    fn from(run: &RunId) -> TaskName {
        TaskName(run.0.clone())
    }
}

impl TaskId {
    pub fn new(run: &RunId, name: &TaskName) -> TaskId {
        TaskId(format!("{run}/{name}"))
    }

    pub fn run(&self) -> RunId {
        RunId(self.0.split('/').next().unwrap_or_default().into())
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_cannot_leave_its_folder_or_carry_a_keystroke() {
        for bad in ["", "..", "../x", "a/../b", "/etc", "a b", "-x", "a\n", "a\u{1b}", "a/b/c", "a\\b"] {
            assert!(bad.parse::<AgentId>().is_err(), "{bad:?}");
        }
        for good in ["worker1", "backend/api-architect", "足軽1"] {
            assert_eq!(good.parse::<AgentId>().unwrap().as_str(), good);
        }
    }
}
