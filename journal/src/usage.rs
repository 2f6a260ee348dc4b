//! The data of the events about tokens.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many bytes of each file of a conversation's record have been read.
pub type ReadPositions = BTreeMap<String, u64>;

/// No token is in two of these counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Writes to the cache that lasts an hour, which cost more.
    pub cache_write_1h: u64,
}

impl Tokens {
    fn zip(self, other: Tokens, join: fn(u64, u64) -> u64) -> Tokens {
        Tokens {
            input: join(self.input, other.input),
            output: join(self.output, other.output),
            cache_read: join(self.cache_read, other.cache_read),
            cache_write: join(self.cache_write, other.cache_write),
            cache_write_1h: join(self.cache_write_1h, other.cache_write_1h),
        }
    }

    /// By how much each count exceeds that of `other`.
    pub fn beyond(self, other: Tokens) -> Tokens {
        self.zip(other, u64::saturating_sub)
    }

    pub fn is_zero(self) -> bool {
        self == Tokens::default()
    }

    /// What a budget in tokens counts.
    pub fn uncached(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    pub fn all_cache_writes(self) -> u64 {
        self.cache_write.saturating_add(self.cache_write_1h)
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Tokens) {
        *self = self.zip(other, u64::saturating_add);
    }
}
