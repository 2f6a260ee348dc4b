//! Turning views and events into text for a terminal.

pub mod bookkeeping;
pub mod colour;
pub mod markdown;
pub mod progress;
pub mod sentences;
pub mod terminal;
pub mod times;
pub mod trail;
