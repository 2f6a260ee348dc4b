//! The fuzzer's checks, on its seeds and on the inputs that have broken them.

#[path = "../../../fuzz/invariants.rs"]
mod invariants;

use crate::support::harness::tree;
use std::path::Path;

#[test]
fn every_seed_holds() {
    let seeds = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds"));
    assert!(!seeds.is_empty());
    for (path, input) in seeds {
        println!("{path}");
        invariants::of(path.split('/').next().unwrap())(&input);
    }
}

#[test]
fn inputs_that_once_broke_a_check_hold() {
    let long_key = format!("? {}\n: [a]\n", "k".repeat(1100));
    for (reader, input) in
        [("recovery", long_key.as_str()), ("secret", "sk-\x08-in\nt"), ("playbook", "## meta\nreviewed: not-yet\n")]
    {
        println!("{input:?}");
        invariants::of(reader)(input.as_bytes());
    }
}
