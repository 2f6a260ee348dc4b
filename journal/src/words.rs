//! Enums that are stored, shown and typed as one word for each variant.

use std::fmt::Display;
use strum::VariantArray;

/// The error for a text that is none of an enum's words.
pub fn unknown_word<T: VariantArray + Display>(text: &str) -> String {
    let known: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
    format!("{text:?} is not one of {}", known.join(", "))
}
