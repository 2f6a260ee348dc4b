//! The application layer that the command line, MCP, the page and the teams' scripts share:
//! typed requests in, [`view::View`]s out.

pub mod caller;
pub mod config;
pub mod context;
pub mod data;
pub mod error;
pub mod follow;
pub mod identity;
pub mod input;
pub mod moments;
pub mod options;
pub mod paging;
pub mod runs;
pub mod soundness;
pub mod view;
pub mod views;
pub mod wording;
