//! The application layer that the command line, MCP and the page share.

pub mod context;
pub mod data;
pub mod error;
pub mod following;
pub mod identity;
pub mod input;
pub mod outcome;
pub mod view;
pub mod views;
