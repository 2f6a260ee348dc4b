//! The command line, MCP and the page.

pub mod bad_input;
pub mod briefs;
pub mod demo;
pub mod digest;
pub mod hints;
pub mod limits;
pub mod mcp;
pub mod page;
pub mod paging;
pub mod phrases;
pub mod snapshots;
pub mod terminal;
pub mod why;
