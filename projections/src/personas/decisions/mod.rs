//! Turning requests about personas into events.

pub mod adoption;
pub mod attaching;
pub mod crediting;
pub mod defining;
pub mod dispatching;
pub mod evolving;
pub mod trusting;
