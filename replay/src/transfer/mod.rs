//! Moving a whole journal out of a store and into one.

pub(crate) mod export;
pub(crate) mod restore;
