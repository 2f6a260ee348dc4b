//! Running one test on both stores.

use super::cluster::Cluster;
use super::harness::Scratch;
use std::sync::atomic::{AtomicU32, Ordering};

pub enum Backend {
    Sqlite,
    Postgres(Cluster),
}

impl Backend {
    /// The URL of a team that has no journal yet.
    pub fn new_url(&self) -> Option<String> {
        static TEAMS: AtomicU32 = AtomicU32::new(0);
        let Backend::Postgres(cluster) = self else { return None };
        Some(cluster.url(&format!("t{}", TEAMS.fetch_add(1, Ordering::Relaxed))))
    }

    /// A folder in which `init` or `restore` makes a journal in this store.
    pub fn empty(&self) -> Scratch {
        self.new_url().map_or_else(Scratch::empty, |url| Scratch::on(&url))
    }

    pub fn team(&self) -> Scratch {
        let team = self.empty();
        team.run("init").ok();
        team
    }
}

/// Makes two tests of each function that takes a [`Backend`].
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use $crate::support::{backend::Backend, cluster::Cluster};

            #[test]
            fn on_sqlite() {
                super::$test(&Backend::Sqlite);
            }

            #[test]
            fn on_postgres() {
                super::$test(&Backend::Postgres(Cluster::new("fsync = off")));
            }
        }
    )*};
}
pub(crate) use on_both;
