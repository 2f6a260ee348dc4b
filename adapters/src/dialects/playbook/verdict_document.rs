//! The reviewer's PASS or FAIL document, which often is not valid YAML.

use crate::dialects::words;
use crate::dialects::yaml::{self, Node};
use crate::{Error, Result};
use daicho_journal::Verdict;
use daicho_projections::ErrorCode;
use daicho_projections::review::Objection;

pub fn read_verdict(text: &str) -> Result<(Verdict, Vec<Objection>)> {
    let parsed = yaml::parse(format!("{text}\n").as_bytes());
    let candidates = parsed
        .documents
        .iter()
        .flat_map(|document| [document].into_iter().chain(document.entries().iter().map(|(_, inner)| inner)));
    let results: Vec<&Node> = candidates.filter(|node| node.word(&["result"]).is_some()).collect();
    let verdict = |node: &Node| words::verdict(node.word(&["result"])?);
    let (Some(said), [document]) = (results.first().and_then(|node| verdict(node)), results.as_slice()) else {
        return Err(Error::invalid(
            ErrorCode::BadVerdict,
            "the document does not give exactly one `result` of PASS or FAIL",
            "add `result: PASS` or `result: FAIL`",
        ));
    };
    let entries = |key: &str| document.get(key).map(Node::items).unwrap_or_default();
    let doubted = entries("verification")
        .iter()
        .filter(|entry| entry.word(&["status"]).is_some_and(|word| words::verdict(word) != Some(Verdict::Ok)));
    let objection = |entry: &Node| {
        let text = |key: &str| entry.get(key).map(Node::texts).unwrap_or_default().join(", ");
        Objection {
            item: text("item"),
            reason: text("reason"),
            related_subtask: text("related_subtask"),
            fix_hint: text("fix_hint"),
        }
    };
    Ok((said, entries("failed_items").iter().chain(doubted).map(objection).collect()))
}
