//! End-to-end tests of the `daicho` binary.

mod harness;
