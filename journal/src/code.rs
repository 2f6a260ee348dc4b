//! The data of the events about code: git's ids, and how checks ended.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The id of a git object, in hex. A restored journal is input, so no other text gets as far as git's command line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct GitId(String);

impl GitId {
    /// It names no object.
    pub fn null() -> GitId {
        GitId("0".repeat(40))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl TryFrom<String> for GitId {
    type Error = String;

    fn try_from(text: String) -> Result<GitId, String> {
        let is_id =
            matches!(text.len(), 40 | 64) && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        if is_id { Ok(GitId(text)) } else { Err(format!("{text:?} is not the id of a git object")) }
    }
}

impl FromStr for GitId {
    type Err = String;

    fn from_str(text: &str) -> Result<GitId, String> {
        text.trim().to_owned().try_into()
    }
}

impl fmt::Display for GitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// How one check ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub name: String,
    /// `None` if a signal or the time limit ended it.
    pub exit: Option<i32>,
    pub timed_out: bool,
    pub millis: u64,
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }
}

/// Why daicho gave a change back to its worker.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReturnCause {
    /// The report came with no change.
    Empty,
    /// Part of the work is where no snapshot reaches, as in a submodule.
    Incomplete,
    /// A check failed on the reported tree.
    Checks,
    /// The checks that failed had failed before the work began.
    RedBase,
    /// It conflicts with what has landed since.
    Conflict,
    /// A check failed only once it was merged with what has landed since.
    MergedChecks,
}
