//! Feeds libFuzzer's inputs to the reader that `READER` names.

#![no_main]

mod invariants;

use std::sync::LazyLock;

static CHECK: LazyLock<fn(&[u8])> = LazyLock::new(|| invariants::of(&std::env::var("READER").unwrap_or_default()));

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));
