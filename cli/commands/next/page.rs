//! What one call of `next` shows. The commands come first, and the texts share the room that is left.

use super::part::{Part, PartView};
use crate::app::caller::Caller;
use crate::app::paging::{self, Budget, Excerpt, More};
use crate::app::view::View;
use crate::app::views::obligation::{self, ObligationView};
use crate::app::wording::Wording;
use crate::mcp::tools::ToolCall;
use crate::output::terminal::lines;
use daicho_adapters::dialects;
use daicho_journal::TaskId;
use daicho_projections::Call;
use daicho_projections::code::settings::CodeSettings;
use daicho_projections::queries::obligations::{Duty, Obligation};
use serde::Serialize;

/// A further brief is left to its own call rather than cut every text below this many bytes.
const USEFUL_SHARE: usize = 2000;
/// No obligation takes fewer bytes.
const SMALLEST: usize = 30;

pub struct Brief {
    pub advice: Vec<String>,
    pub parts: Vec<Part>,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct NextView<'a> {
    items: Vec<NextItem>,
    #[serde(skip)]
    caller: &'a Caller,
    /// A task that the agent could take, if it owes nothing.
    #[serde(skip)]
    free_task: Option<(TaskId, Call)>,
}

#[derive(Serialize)]
struct NextItem {
    #[serde(flatten)]
    owed: ObligationView,
    /// What is to be done, in the team's language.
    headline: String,
    /// The same step as an MCP call, where there is a tool for it.
    tool: Option<ToolCall>,
    file: Option<String>,
    /// Where agents work through commands, the file only repeats the brief.
    #[serde(skip)]
    names_file: bool,
    advice: Vec<String>,
    background: Vec<PartView>,
    /// The command that gives its brief, where that is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    brief_command: Option<String>,
    /// On the last item, as the answer is a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<More>,
}

impl NextItem {
    fn bare(caller: &Caller, owed: &Obligation) -> NextItem {
        // An agent in a worktree is not in the folder that these paths count from.
        let (team, root) = (&caller.team, &caller.workspace.root);
        let place =
            |path: String| if CodeSettings::of(team).is_some() { root.join(path).display().to_string() } else { path };
        NextItem {
            owed: ObligationView::of(owed),
            headline: obligation::describe(owed, Wording::of(team)),
            tool: ToolCall::of(&owed.call),
            file: owed.slot.as_ref().and_then(|slot| dialects::path(team, slot)).map(place),
            names_file: dialects::Dialect::of(team).is_file_based,
            advice: Vec::new(),
            background: Vec::new(),
            brief_command: None,
            more: None,
        }
    }

    fn of(caller: &Caller, owed: &Obligation, brief: Option<&Brief>, share: usize) -> NextItem {
        let (item, subject) = (NextItem::bare(caller, owed), owed.subject.to_string());
        let Some(Brief { advice, parts }) = brief else {
            let command = (owed.duty != Duty::Read).then(|| paging::command(caller, &["next", "--about", &subject]));
            return NextItem { brief_command: command, ..item };
        };
        let background = parts.iter().map(|part| part.start(caller, &subject, share)).collect();
        NextItem { advice: advice.clone(), background, ..item }
    }

    fn lines(&self, wording: Wording<'_>) -> Vec<String> {
        let place = self.file.as_ref().filter(|_| self.names_file).map(|file| format!(" ({file})")).unwrap_or_default();
        let mut lines = vec![format!("{}{place}: {}", self.headline, self.owed.command)];
        let elsewhere = self.brief_command.iter().map(|it| wording.say("left-out-brief", &[("command", it)]));
        lines.extend(self.advice.iter().cloned().chain(elsewhere).map(|line| format!("  {line}")));
        lines.extend(self.background.iter().flat_map(|part| part.lines(wording)));
        lines.extend(self.more.as_ref().map(|more| more.text(wording, "left-out-owed")));
        lines
    }
}

impl<'a> NextView<'a> {
    pub fn nothing(caller: &'a Caller, free_task: Option<(TaskId, Call)>) -> NextView<'a> {
        NextView { items: Vec::new(), caller, free_task }
    }

    /// `briefs` are those of the first obligations, and `skipped` counts the obligations before these.
    pub fn of_briefs(
        caller: &'a Caller,
        budget: Budget,
        owed: &[Obligation],
        briefs: &[Brief],
        skipped: usize,
    ) -> NextView<'a> {
        let view = |listed: usize, briefed: usize, share: usize| {
            let item = |(index, it)| NextItem::of(caller, it, briefs[..briefed].get(index), share);
            let mut items: Vec<NextItem> = owed[..listed].iter().enumerate().map(item).collect();
            let rest = || paging::command(caller, &["next", "--skip", &(skipped + listed).to_string()]);
            if let Some(last) = items.last_mut() {
                last.more = More::of(owed.len() - listed, rest);
            }
            NextView { items, caller, free_task: None }
        };
        let most = owed.len().min(paging::LIMIT / SMALLEST);
        let listed = paging::largest(1..=most, |listed| budget.size(&view(listed, 0, 0)) <= paging::LIMIT / 2);
        let first = briefs.iter().position(|brief| !brief.parts.is_empty()).unwrap_or_default();
        let briefed =
            paging::largest(first + 1..=briefs.len(), |count| budget.fits(&view(listed, count, USEFUL_SHARE)));
        budget.fill(0..=paging::LIMIT, |share| view(listed, briefed, share))
    }

    pub fn of_part(
        caller: &'a Caller,
        budget: Budget,
        owed: &Obligation,
        part: &Part,
        whole: &str,
        from: usize,
    ) -> NextView<'a> {
        budget.fill(0..=paging::LIMIT, |size| {
            let background = vec![part.page(caller, &owed.subject.to_string(), Excerpt::of(whole, from, size))];
            NextView { items: vec![NextItem { background, ..NextItem::bare(caller, owed) }], caller, free_task: None }
        })
    }
}

impl View for NextView<'_> {
    fn text(&self) -> String {
        let (agent, wording) = (&self.caller.actor.name, Wording::of(&self.caller.team));
        if let Some((task, claim)) = &self.free_task {
            return wording.say("brief-free-task", &[("agent", agent), ("task", task), ("command", claim)]);
        }
        if self.items.is_empty() {
            return wording.say("brief-nothing", &[("agent", agent)]);
        }
        let opening = wording.say("brief-opening", &[("agent", agent)]);
        lines([opening].into_iter().chain(self.items.iter().flat_map(|item| item.lines(wording))))
    }
}
