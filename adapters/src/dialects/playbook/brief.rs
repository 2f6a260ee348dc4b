//! What a reviewer is given: what was to be done, and nothing of what the author says about having done it.

use super::Playbook;
use daicho_journal::AgentId;

pub fn brief(playbook: &Playbook, path: &str, reviewer: &AgentId, round: u32, token: &str) -> String {
    let mut lines =
        vec![format!("Review of {path}, round {round}, by {reviewer}"), format!("token: {token}"), String::new()];
    lines.push(format!("Goal (summary): {}", playbook.summary.as_deref().unwrap_or("all of the items below")));
    lines.push("Done when:".into());
    lines.extend(playbook.done_when.iter().zip(1..).map(|(item, number)| format!("  {number}. {item}")));
    lines.push("Subtasks:".into());
    for phase in &playbook.phases {
        let coding = |coding: Option<bool>| coding.map(|coding| format!(" (coding: {coding})")).unwrap_or_default();
        lines.extend(phase.subtasks.iter().map(|it| format!("  {}: {}{}", it.id, it.text, coding(it.coding))));
        lines.extend(phase.subtasks.is_empty().then(|| format!("  {}: {}", phase.id, phase.criteria.join("; "))));
    }
    let who = format!("--as {reviewer} --token {token}");
    lines.push(format!(
        "\nJudge by running your own commands. Do not open the playbook, and change no file. Doubt is a fail.\n\
         For each item, and for the summary:\n  \
           daicho evidence run {who} --item N --kind KIND -- COMMAND\n\
         An item that is code needs the kinds syntax, run and edge; any other needs exists or content. Then one of:\n  \
           daicho playbook verdict {path} pass {who} --code N --not-code N\n  \
           daicho playbook verdict {path} fail {who} --item N --reason \"WHY\" --related-subtask ID --fix-hint \"WHAT TO DO\""
    ));
    lines.join("\n")
}
