//! Moving a whole journal out of a store and into one.

pub(crate) mod export;
mod folding;
pub(crate) mod restore;
