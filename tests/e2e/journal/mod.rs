//! The journal and its stores, also under faults.

pub mod chain;
pub mod checkpoints;
pub mod concurrency;
pub mod damage;
pub mod disks;
pub mod formats;
pub mod hosts;
pub mod kills;
pub mod losses;
pub mod mishaps;
pub mod outages;
pub mod postgres;
pub mod redact;
pub mod store;
pub mod survival;
