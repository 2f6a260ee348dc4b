//! Checks a queue file wherever it is, by reading it as the file that it looks like.

use crate::Result;
use crate::dialects::check::{CheckedFile, Remarks};
use crate::dialects::{self, ReadMode};
use std::path::Path;

/// The preset and the path under which a queue file is read: by its folder and name, else by what it holds.
fn queue_place(file: &CheckedFile<'_>) -> Option<(&'static str, String)> {
    let name = file.path.file_name()?.to_str()?;
    let folder = file.path.parent().and_then(Path::file_name).and_then(|name| name.to_str());
    let has = |key: &str| file.has_key(key);
    let review = |name: &str| ("bank", format!("queue/review/{name}.yaml"));
    let shogun = |path: &str| ("shogun", format!("queue/{path}.yaml"));
    Some(match (folder, name.trim_end_matches(".yaml")) {
        (_, name @ ("senior_to_reviewer" | "reviewer_to_senior" | "junior_to_reviewer" | "reviewer_to_junior")) => {
            review(name)
        }
        (_, "manager_to_senior") => ("bank", "queue/manager_to_senior.yaml".into()),
        (_, name) if name.starts_with("shogun_to_karo") || has("commands") || has("queue") => shogun("shogun_to_karo"),
        (Some("tasks"), "pending") | (_, "ntfy_inbox") | (Some("metrics"), _) => shogun("other"),
        (folder, _) if folder == Some("inbox") || has("messages") => shogun("inbox/karo"),
        (folder, name) if folder == Some("reports") || name.contains("_report") || has("worker_id") => {
            shogun("reports/ashigaru1_report_unnamed")
        }
        (folder, _) if folder == Some("tasks") || has("task") || has("task_id") => shogun("tasks/ashigaru1"),
        _ if has("plan_review_request") => review("senior_to_reviewer"),
        _ if has("plan_review_response") => review("reviewer_to_senior"),
        _ if has("review_request") => review("junior_to_reviewer"),
        _ if has("review_response") => review("reviewer_to_junior"),
        _ => return None,
    })
}

pub(super) fn check(file: &CheckedFile<'_>, remarks: &mut Remarks) -> Result<bool> {
    let place = queue_place(file).filter(|_| !file.looks_like_playbook);
    let Some((preset, place)) = place else { return Ok(false) };
    for finding in dialects::read(&file.team(preset)?, &place, file.bytes, ReadMode::Adopting).findings {
        remarks.finding(finding);
    }
    Ok(true)
}
