//! What the tests share: scratch workspaces, stores, tmux servers, mounts and a browser.

pub mod backend;
pub mod browser;
pub mod cluster;
pub mod harness;
pub mod mounts;
pub mod tmux;
