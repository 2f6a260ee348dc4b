//! What a reviewer is given: what was to be done, and nothing of what the author says about having done it.

use super::Playbook;
use crate::sys::shell;
use daicho_journal::{AgentId, Team};

pub fn reviewer_brief(
    team: &Team,
    playbook: &Playbook,
    path: &str,
    reviewer: &AgentId,
    round: u32,
    token: &str,
) -> String {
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
    // An agent in a pane of its own is known by that pane.
    let has_pane = team.agent(reviewer).is_some_and(|agent| agent.cli.is_some());
    let identity = ["--as", reviewer.as_str()].into_iter().filter(|_| !has_pane);
    let who = shell::join(identity.chain(["--token", token]));
    let path = shell::quote(&if path.starts_with('-') { format!("./{path}") } else { path.into() });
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

#[cfg(test)]
mod tests {
    use super::*;
    use daicho_journal::{Agent, Role};

    /// The words of the brief's command that passes the playbook.
    fn pass_command(path: &str, reviewer: &str) -> Vec<String> {
        let agent = Agent {
            name: "reviewer".parse().unwrap(),
            role: Role::Reviewer,
            cli: Some("codex".into()),
            model: None,
            persona: None,
            acts_as: vec!["critic".parse().unwrap()],
            may_message: None,
        };
        let team = Team { agents: vec![agent], ..Team::default() };
        let brief = reviewer_brief(&team, &Playbook::read(""), path, &reviewer.parse().unwrap(), 1, "t0");
        shlex::split(brief.lines().find(|line| line.contains(" pass ")).unwrap()).unwrap()
    }

    #[test]
    fn an_agent_in_its_own_pane_is_not_told_to_name_itself() {
        assert_eq!(pass_command("a b.md", "reviewer")[3..7], ["a b.md", "pass", "--token", "t0"]);
        assert_eq!(pass_command("-a.md", "critic")[3..7], ["./-a.md", "pass", "--as", "critic"]);
    }
}
