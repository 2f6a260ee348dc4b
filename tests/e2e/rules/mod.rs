//! The rule book, by every entry path.

pub mod defaults;
pub mod entry_paths;
pub mod playbooks;
pub mod properties;
pub mod protocol;
mod questions;
pub mod replay;
mod requests;
pub mod settings;
mod verdict_files;
pub mod work_tree;
pub mod workflow;
