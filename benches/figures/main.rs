//! The figures of `docs/performance.md`. Each is a ratio of two things that run in turn, as whole processes, so that
//! whatever else the machine is doing weighs on both. Name some of the parts in `main` to run only those.

// The tests' browser and cluster, of which this needs a part.
#[allow(dead_code)]
#[path = "../../tests/e2e/support/browser.rs"]
mod browser;
mod bulk;
#[allow(dead_code)]
#[path = "../../tests/e2e/support/cluster.rs"]
mod cluster;
mod code;
mod files;
mod growth;
mod open;
mod page;
mod past;
mod postgres;
mod queries;
mod send;
mod timing;

use std::{env, process::Command};
use timing::Result;

type Part = fn() -> Result<()>;

fn main() -> Result<()> {
    let parts: [(&str, Part); _] = [
        ("send", send::run),
        ("postgres", postgres::run),
        ("queries", queries::run),
        ("growth", growth::run),
        ("open", open::run),
        ("bulk", bulk::run),
        ("past", past::run),
        ("code", code::run),
        ("page", page::run),
        ("files", files::run),
    ];
    let wanted: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|word| parts.iter().all(|(name, _)| name != word)) {
        return Err(format!("{unknown} is not one of {}", parts.map(|(name, _)| name).join(", ")).into());
    }
    if let [only] = wanted.as_slice() {
        return parts.iter().filter(|(name, _)| name == only).try_for_each(|(_, run)| run());
    }
    // A command's peak memory starts at that of its parent, so no part may inherit another's.
    for (name, _) in parts.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name)) {
        if !Command::new(env::current_exe()?).arg(name).status()?.success() {
            return Err(format!("the part {name} failed").into());
        }
    }
    Ok(())
}
