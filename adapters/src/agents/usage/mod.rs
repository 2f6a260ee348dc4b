//! Reading tokens from the CLIs' own records of their conversations. No text of a conversation is kept.

mod collector;
mod formats;
mod reader;
mod record;
mod record_files;
mod record_rows;

pub use collector::{Collector, Pace};
pub use formats::RecordFormat;
pub use reader::{RecordReader, Replies};
