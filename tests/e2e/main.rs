//! End-to-end tests of the `daicho` binary.

mod agents;
mod code;
mod files;
mod interface;
mod journal;
mod manual;
mod personas;
mod rules;
mod scripts;
mod support;
