//! The requests under `queue/review/`: for the review of a plan, and of a result.

use super::report;
use super::task::task_ref;
use crate::dialects::projection::View;
use crate::dialects::yaml::{self, Lists, Node, emit};
use crate::dialects::{Reading, words};
use crate::sys::text;
use crate::{Error, Result};
use daicho_journal::Content;
use daicho_projections::intake::{Claim, ReviewClaim};
use daicho_projections::review::rounds::Round;
use daicho_projections::review::{Plan, lanes};
use daicho_projections::work::results;
use daicho_projections::{ErrorCode, Lane, Slot, Zone};

const PLAN_REQUEST: &str = "plan_review_request";

fn mentions(node: &Node, under_request: bool, found: &mut Vec<String>) {
    if let Some(text) = node.text().filter(|_| under_request) {
        found.extend(text.split([' ', ',', '(', ':', '、']).filter(|word| !word.is_empty()).take(8).map(String::from));
    }
    node.items().iter().for_each(|item| mentions(item, under_request, found));
    for (key, value) in node.entries() {
        if under_request {
            mentions(&key.as_str().into(), true, found);
        }
        let names_runs =
            ["request_id", "request_ids", "request", "requests", "source_requests", "runs", "run", "parent_cmd"];
        mentions(value, names_runs.contains(&key.as_str()), found);
    }
}

fn plan(body: &Node, text: String, zone: &Zone) -> Plan {
    let mut plan = Plan { text, ..Plan::default() };
    plan.labels = ["request_id", "plan_id"].iter().filter_map(|key| body.word(&[key])).map(String::from).collect();
    mentions(body, false, &mut plan.mentions);
    plan.request = body.word(&["request_id"]).filter(|id| !id.starts_with("plan")).and_then(words::id);
    plan.original_at = body.word(&["timestamp"]).and_then(|time| words::time(time, zone));
    plan
}

fn says_nothing(node: &Node) -> bool {
    let mut values = node.items().iter().chain(node.entries().iter().map(|(_, value)| value));
    node.text().is_none_or(|text| text.trim().is_empty()) && values.all(says_nothing)
}

/// A plan as it is submitted: a review request in YAML, other YAML, or prose. `is_yaml` demands YAML.
pub fn read_plan(text: &str, is_yaml: bool, zone: &Zone) -> Result<Plan> {
    let parsed = yaml::parse(text.as_bytes());
    let hint = "write the plan, then submit it again";
    let is_request = text.lines().any(|line| line.starts_with(PLAN_REQUEST));
    if let Some(error) = parsed.error.as_ref().filter(|_| is_yaml || is_request) {
        let message = format!("the plan, line {}, column {}: {}", error.line, error.column, error.cause);
        return Err(Error::invalid(ErrorCode::BadPlan, message, "fix that line, then submit it again"));
    }
    let document = parsed.documents.last().filter(|_| parsed.error.is_none());
    let body = document.map(|document| document.get(PLAN_REQUEST).unwrap_or(document));

    // Markdown that is only headings is, to a YAML reader, only comments.
    let only_headings = !is_yaml && text.trim_start().starts_with('#');
    let placeholder = parsed.documents.iter().any(|document| document.get(PLAN_REQUEST).is_some_and(Node::is_null));
    // And a sentence such as "Fix the bug: #12" is a key without a value.
    let is_prose = !is_yaml
        && !is_request
        && body.is_some_and(Node::is_map)
        && text.contains(|c: char| c == '#' || c.is_uppercase());
    if placeholder || (parsed.error.is_none() && !is_prose && body.map_or(!only_headings, says_nothing)) {
        return Err(Error::invalid(ErrorCode::EmptyPlan, "the plan is empty or null", hint));
    }
    Ok(plan(body.unwrap_or(&Node::null()), text.into(), zone))
}

pub(super) fn read_plan_request(reading: &mut Reading, document: &Node, bytes: &[u8]) {
    let body = document.get(PLAN_REQUEST).unwrap_or(document);
    if body.is_null() {
        return reading.claim(document, Claim::Vacant(Slot::Request(Lane::Plan)));
    }
    if !body.is_map() && document.get(PLAN_REQUEST).is_none() {
        return reading.wrong_shape(document, "a mapping under `plan_review_request`");
    }
    let wrapped = body.get("plan").and_then(Node::text).filter(|_| body.get("review_id").is_some());
    let text = wrapped.map_or_else(|| text::decode_lossy(bytes).into(), String::from);
    reading.time(body);
    let mut plan = Plan { digest: Some(body.digest()), ..plan(body, text, &reading.zone) };
    // A journal that lacks the earlier rounds numbers this one anew, while its verdict names it as it was.
    plan.labels.extend(body.word(&["review_id"]).filter(|_| reading.adopting).map(String::from));
    reading.claim(body, Claim::Plan(plan));
}

pub(super) fn render_plan_request(view: &View<'_>) -> String {
    let Some(review) = lanes::shown_request(view.state, Lane::Plan) else { return format!("{PLAN_REQUEST}: null\n") };
    let text = review.revision.text.and_then(|seq| view.state.content(seq).text).unwrap_or_default();
    let parsed = yaml::parse(text.as_bytes());
    if parsed.error.is_none() && parsed.documents.last().is_some_and(|document| document.get(PLAN_REQUEST).is_some()) {
        return text;
    }
    let body = Node::map([
        ("request_id", review.label().into()),
        ("review_id", review.id.as_str().into()),
        ("revision", Node::plain(review.number)),
        ("runs", Node::list(review.runs.iter().map(|run| run.as_str()))),
        ("timestamp", words::stamp(review.requested_at, &view.zone).into()),
        ("plan", text.into()),
    ]);
    emit(&Node::map([(PLAN_REQUEST, body)]), Lists::Indented)
}

fn is_closed(status: &str) -> bool {
    let status = status.to_lowercase();
    status == "reviewed"
        || status.starts_with("closed")
        || words::task_status(&status).is_some_and(|status| !status.is_live())
}

pub(super) fn read_result_request(reading: &mut Reading, document: &Node) {
    let request = document.get("review_request").unwrap_or(document);
    if !request.is_map() {
        return reading.wrong_shape(request, "a mapping under `review_request`");
    }
    let resubmits = |node: &&Node| {
        node.word(&["task_id"]).is_some()
            && node.word(&["status"]).is_some_and(|status| status.to_lowercase().starts_with("revised"))
    };
    let about_other = |node: &&Node| {
        request.word(&["task_id"]) != node.word(&["task_id"])
            && request.word(&["status"]).is_some_and(|status| !is_closed(status) && !words::is_idle(status))
    };
    let node = document.get("review_followup").filter(resubmits).filter(|node| !about_other(node)).unwrap_or(request);
    let status = node.word(&["status"]);
    if status.is_some_and(words::is_idle) {
        return reading.claim(node, Claim::Vacant(Slot::Request(Lane::Result)));
    }
    let task = task_ref(&[node], node.word(&["junior_id"]).and_then(words::id));
    if task.name.is_none() || status.is_none() {
        return reading.lacks(node, if task.name.is_none() { "task_id" } else { "status" });
    }
    let payload = node
        .get("payload")
        .and_then(|payload| payload.first_prose(&["summary", "description"]).or_else(|| payload.prose()));
    let claim = ReviewClaim {
        task,
        label: node.word(&["request_id"]).map(String::from),
        payload: Content { text: payload, ..Content::NONE },
        closed: status.is_some_and(is_closed),
        at: reading.time(node),
    };
    reading.claim(node, Claim::Review(claim));
}

/// Marks the request as reviewed once it is, which frees the slot in the team's eyes.
pub(super) fn patch_result_request(view: &View<'_>, documents: &mut [Node]) -> bool {
    let answered = lanes::shown_request(view.state, Lane::Result).is_some_and(|review| review.verdict().is_some());
    let request = documents.last_mut().and_then(|document| document.get_mut("review_request"));
    if let Some(request) = request.filter(|request| answered && !request.word(&["status"]).is_some_and(is_closed)) {
        request.set("status", "reviewed");
    }
    true
}

pub(super) fn ids(review: Option<&Round>, label: Option<String>) -> [(&'static str, Node); 3] {
    [
        ("request_id", label.into()),
        ("task_id", review.and_then(|review| review.subject.task()).map(|task| task.name().to_owned()).into()),
        ("junior_id", review.map(|review| review.author.as_str()).into()),
    ]
}

pub(super) fn render_result_request(view: &View<'_>) -> Node {
    let review = lanes::shown_request(view.state, Lane::Result);
    let review = review.as_ref();
    let result = review.and_then(|review| results::get(view.state, review.revision.text?));
    let status = review.map_or("idle", |review| if review.is_pending() { "pending" } else { "reviewed" });
    let timestamp = review.map(|review| words::stamp(review.requested_at, &view.zone)).unwrap_or_default();
    let kind = [("request_type", "deliverable_review".into()), ("review_type", "deliverable".into())];
    let rest = |status: Node, timestamp: &str, payload: Node| {
        [("status", status), ("timestamp", timestamp.into()), ("payload", payload)]
    };
    let payload = result.map(|result| report::result(&result.report, true)).into();
    let mut request = Node::map(kind.into_iter().chain(ids(review, review.map(Round::label))).chain(rest(
        status.into(),
        &timestamp,
        payload,
    )));
    if let Some(task) = review.and_then(|review| review.subject.task()) {
        request.set("parent_cmd", task.run().as_str());
    }
    let followup = Node::map(ids(None, None).into_iter().chain(rest(Node::null(), "", Node::null())));
    Node::map([("review_request", request), ("review_followup", followup)])
}
