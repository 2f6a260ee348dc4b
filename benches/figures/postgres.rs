//! `send` on PostgreSQL over loopback, beside one insert by `psql`.

use crate::cluster::{Cluster, PROGRAMS};
use crate::timing::{Result, TEXT, compare_rates, daicho, program, scratch, timed};

pub fn run() -> Result<()> {
    let (cluster, scratch) = (Cluster::new(""), scratch()?);
    let (folder, url) = (scratch.path(), cluster.url(""));
    std::fs::write(folder.join("daicho.yaml"), format!("store: {url}\n"))?;
    daicho(folder, "operator", &["init"])?;
    cluster.sql("CREATE TABLE messages (id bigserial PRIMARY KEY, text text)");
    let statement = format!("INSERT INTO messages (text) VALUES ('{TEXT}')");
    let insert = || timed(&mut program(PROGRAMS.join("psql"), folder, &["-X", &url, "-c", &statement]));
    crate::send::pairs(folder, 5, "send on PostgreSQL", "psql insert", |_| insert())?;
    let send = || daicho(folder, "worker1", &["send", "lead", TEXT]);
    compare_rates("psql insert", send, insert, || daicho(folder, "lead", &["inbox"]))
}
