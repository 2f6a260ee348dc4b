//! End-to-end tests of the `daicho` binary.

mod agents;
mod files;
mod interface;
mod journal;
mod manual;
mod personas;
mod rules;
mod scripts;
mod support;
