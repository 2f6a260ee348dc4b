//! The journal and its stores, also under faults.

pub mod chain;
pub mod checkpoints;
pub mod concurrency;
pub mod damage;
pub mod disks;
pub mod formats;
pub mod hosts;
pub mod kills;
pub mod later_releases;
pub mod losses;
pub mod mishaps;
pub mod modes;
pub mod outages;
pub mod postgres;
pub mod postgres_queries;
pub mod postgres_servers;
pub mod postgres_tls;
pub mod redact;
pub mod redact_digests;
pub mod redact_everywhere;
pub mod redact_remainders;
pub mod snapshots;
pub mod store;
pub mod survival;
