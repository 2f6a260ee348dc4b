//! Settings in JSON with comments and trailing commas, which an edit leaves where they are.

use super::settings::Json;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, errors::ParseError};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A text without a value is an empty object.
pub(super) fn parse(text: &str) -> Result<Json, ParseError> {
    Ok(Json::of(CstRootNode::parse(text, &SYNTAX)?.to_serde_value().unwrap_or(json!({}))))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => CstInputValue::Object(map.iter().map(|(key, it)| (key.clone(), input(it))).collect()),
    }
}

fn update_object(object: &CstObject, wanted: &Value) -> Option<()> {
    let mut missing = wanted.as_object()?.clone();
    let mut seen = BTreeSet::new();
    // Of two equal keys, the later one counts.
    for property in object.properties().into_iter().rev().filter(|property| seen.insert(property.decoded_name())) {
        match (missing.remove(&property.decoded_name()?), property.object_value()) {
            (None, _) => property.remove(),
            (Some(value), Some(inner)) if value.is_object() => update_object(&inner, &value)?,
            (Some(value), _) if property.value()?.to_serde_value()? != value => property.set_value(input(&value)),
            _ => {}
        }
    }
    missing.iter().for_each(|(key, value)| drop(object.append(key, input(value))));
    Some(())
}

/// `text`, changed only where it differs from `wanted`. `None` if either is no object.
pub(super) fn update(text: &str, wanted: &Json) -> Option<String> {
    let root = CstRootNode::parse(text, &SYNTAX).ok()?;
    update_object(&root.object_value_or_create()?, &serde_json::to_value(wanted).ok()?)?;
    Some(root.to_string())
}

#[cfg(test)]
mod tests {
    use super::super::settings::subtract_jsonc;
    use super::*;

    #[test]
    fn what_was_added_is_taken_out_and_a_workers_edit_stays() {
        let original = "{\n  // Ours.\n  \"theme\": \"dark\"\n}\n";
        let written =
            update(original, &Json::of(json!({"theme": "dark", "mcp": {"daicho": {"type": "local"}}}))).unwrap();
        for (from, to) in [("", ""), ("Ours", "Mine"), ("dark", "light")] {
            let own = subtract_jsonc(&written.replace(from, to), original, &written);
            assert_eq!(own, Some(original.replace(from, to)));
        }
        let created = update("", &Json::of(json!({"mcp": {"daicho": {}}}))).unwrap();
        assert_eq!(subtract_jsonc(&created.replace('\n', ""), "", &created).as_deref(), Some(""));
    }
}
