//! The reviewer's responses under `queue/review/`, on a plan and on a result.

use super::review::ids;
use super::task::task_ref;
use crate::dialects::projection::View;
use crate::dialects::yaml::{Lists, Node, emit};
use crate::dialects::{Reading, words};
use daicho_journal::{Content, Team, Timestamp, Via};
use daicho_projections::intake::{Claim, VerdictClaim};
use daicho_projections::review::lanes;
use daicho_projections::review::rounds::Round;
use daicho_projections::review::verdicts::{self, Answer, Given};
use daicho_projections::{Lane, Slot, Zone};

/// Content fields of a verdict that are keys of the response itself, not aspects under `comments`.
const RESPONSE_KEYS: [&str; 3] = ["e2e_check", "status", "timestamp"];

pub(super) fn read(reading: &mut Reading, lane: Lane, document: &Node) {
    let body = ["plan_review_response", "review_response"].iter().find_map(|key| document.get(key)).unwrap_or(document);
    let Some(word) = body.word(&["verdict"]) else {
        if body.is_null() || (body.get("verdict").is_some() && body.word(&["request_id", "task_id"]).is_none()) {
            return reading.claim(body, Claim::Vacant(Slot::Verdict(lane)));
        }
        return reading.lacks(body, "verdict");
    };
    let Some(verdict) = words::verdict(word) else { return reading.unknown_word(body, "verdict", "ok, revise") };
    let mut content =
        Content { suggestions: body.get("suggested_changes").map(Node::texts).unwrap_or_default(), ..Content::NONE };
    match body.get("comments") {
        Some(aspects) if aspects.is_map() => {
            for (name, text) in aspects.entries().iter().filter_map(|(name, value)| Some((name, value.prose()?))) {
                if name.starts_with("comment_") {
                    content.comments.push(text)
                } else {
                    content.fields.push((name.clone(), text))
                }
            }
        }
        comments => content.comments = comments.map(Node::texts).unwrap_or_default(),
    }
    content.fields.extend(body.first_prose(&["e2e_check"]).map(|text| ("e2e_check".into(), text)));
    let label = body.word(&["review_id", "request_id", "plan_id"]).map(String::from);
    let claim = VerdictClaim {
        lane: Some(lane),
        task: task_ref(&[body], body.word(&["junior_id"]).and_then(words::id)),
        run: label.as_deref().filter(|label| label.starts_with("req")).and_then(words::id),
        answer: Answer { verdict, content, label, original_at: reading.time(body) },
    };
    reading.claim(body, Claim::Verdict(claim));
}

pub(super) fn render(view: &View<'_>, lane: Lane) -> Node {
    let review = lanes::shown_verdict(view.state, lane);
    let given = review.as_ref().and_then(|review| verdicts::on(view.state, review));
    response(&view.zone, lane, review, given)
}

/// The response to a request that opened no round, with the task and the worker that the reviewer named.
pub fn unmatched_response(team: &Team, lane: Lane, answer: Answer, task: Option<&str>, worker: Option<&str>) -> String {
    let given = Given {
        by: team.first(daicho_journal::Role::Reviewer),
        at: Timestamp::now(),
        shared_host: false,
        via: Via::Shim,
        answer,
    };
    let mut document = response(&Zone::of(team), lane, None, Some(given));
    if let Some(body) = document.get_mut("review_response") {
        body.set("task_id", task);
        body.set("junior_id", worker);
    }
    emit(&document, Lists::Indented)
}

fn response(zone: &Zone, lane: Lane, review: Option<Round>, given: Option<Given>) -> Node {
    let content = given.as_ref().map(|given| &given.answer.content);
    let request_id = given.as_ref().and_then(|given| given.answer.label.clone()).or(review.as_ref().map(Round::label));
    let verdict = ("verdict", given.as_ref().map(|given| given.answer.verdict.into_str()).into());
    let suggestions = ("suggested_changes", content.map(|content| Node::list(content.suggestions.clone())).into());
    let review_id = review.as_ref().map(|review| ("review_id", review.id.as_str().into()));
    if lane == Lane::Plan {
        let body = content.map(|content| {
            let comments = ("comments", Node::list(content.comments.clone()));
            // The script leaves out an id that it was not given.
            let unnamed = given.as_ref().is_some_and(|given| given.via == Via::Shim && given.answer.label.is_none());
            let request_id = (!unnamed).then(|| ("request_id", request_id.into()));
            Node::map(request_id.into_iter().chain([verdict, comments, suggestions]).chain(review_id))
        });
        return Node::map([("plan_review_response", body.into())]);
    }
    let comments = content.map(|content| {
        let aspects = content.fields.iter().filter(|(name, _)| !RESPONSE_KEYS.contains(&name.as_str())).cloned();
        let numbered =
            content.comments.iter().enumerate().map(|(index, text)| (format!("comment_{}", index + 1), text.clone()));
        Node::map(aspects.chain(numbered).map(|(name, text)| (name, text.into())))
    });
    let field = |name: &str| content.and_then(|content| content.field(name)).map(String::from);
    let local = given.as_ref().map(|given| zone.local(given.at).format("%Y-%m-%d %H:%M:%S").to_string());
    let kind = [("request_type", "deliverable_review_response".into()), ("review_type", "deliverable".into())];
    let status = field("status").unwrap_or(if given.is_some() { "completed" } else { "idle" }.into());
    let body = (kind.into_iter().chain(ids(review.as_ref(), request_id)))
        .chain([verdict, ("comments", comments.into())])
        .chain(field("e2e_check").map(|text| ("e2e_check", text.into())))
        .chain([
            suggestions,
            ("status", status.into()),
            ("timestamp", field("timestamp").or(local).unwrap_or_default().into()),
        ])
        .chain(review_id);
    Node::map([("review_response", Node::map(body))])
}
