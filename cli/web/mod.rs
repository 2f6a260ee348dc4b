//! The audit page: one document, and the answers that it draws from, served live or embedded in it.

mod answers;
mod cache;
mod connections;
mod events;
mod past;
mod pulse;
pub mod server;
pub mod snapshot;
mod team;

use crate::app::view::to_json;
use snapshot::Snapshot;

const MARKUP: &str = include_str!("../../data/page/page.html");
const STYLE: &str = include_str!("../../data/page/page.css");
/// One script, in an order in which each file needs only those before it.
const SCRIPT: &[&str] = &[
    include_str!("../../data/page/elements.js"),
    include_str!("../../data/page/words.js"),
    include_str!("../../data/page/sentences.js"),
    include_str!("../../data/page/address.js"),
    include_str!("../../data/page/sources.js"),
    include_str!("../../data/page/parts.js"),
    include_str!("../../data/page/graph.js"),
    include_str!("../../data/page/overview.js"),
    include_str!("../../data/page/subject.js"),
    include_str!("../../data/page/rounds.js"),
    include_str!("../../data/page/timeline.js"),
    include_str!("../../data/page/curves.js"),
    include_str!("../../data/page/team.js"),
    include_str!("../../data/page/find.js"),
    include_str!("../../data/page/chrome.js"),
    include_str!("../../data/page/main.js"),
];

pub struct Document {
    pub html: String,
    /// The content security policy that it names.
    pub policy: String,
}

/// The page. Without `embedded` it asks the server that it came from.
pub fn document(embedded: Option<&Snapshot>) -> daicho_journal::Result<Document> {
    let nonce = daicho_journal::random_id()?;
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; connect-src {}; \
         base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
        if embedded.is_some() { "'none'" } else { "'self'" }
    );
    // Only a `<` can end a script element or start a comment in it, and JSON has one only inside a string.
    let data = to_json(&embedded).to_string().replace('<', "\\u003c");
    // The data goes in last, so that nothing in it is taken for a placeholder.
    let html = MARKUP
        .replace("{{policy}}", &policy)
        .replace("{{nonce}}", &nonce)
        .replace("{{style}}", STYLE)
        .replace("{{script}}", &SCRIPT.concat())
        .replace("{{data}}", &data);
    Ok(Document { html, policy })
}
