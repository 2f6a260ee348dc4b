//! The messages that one call of `inbox` shows.

use super::Args;
use crate::app::caller::Caller;
use crate::app::paging::{self, Budget, Excerpt, LeftOut, More};
use crate::app::view::View;
use crate::app::wording::Wording;
use crate::output::{terminal, times};
use daicho_journal::{AgentId, Timestamp};
use daicho_projections::Zone;
use daicho_projections::messaging::inbox::Message;
use serde::Serialize;

/// The fewest bytes shown of a message that is too long for any page.
const PREVIEW: usize = 500;
/// No message takes fewer bytes, with its heading.
const SMALLEST: usize = 30;

#[derive(Serialize)]
#[serde(transparent)]
pub struct InboxView<'a> {
    messages: Vec<MessageView>,
    #[serde(skip)]
    caller: &'a Caller,
}

#[derive(Serialize)]
struct MessageView {
    id: String,
    from: AgentId,
    r#type: String,
    text: String,
    at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    left_out: Option<LeftOut>,
    /// On the last message, as the answer is a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<More>,
    #[serde(skip)]
    marked: String,
}

impl MessageView {
    fn of(caller: &Caller, args: &Args, message: &Message, from: usize, size: usize) -> MessageView {
        let excerpt = Excerpt::of(message.content.text.as_deref().unwrap_or_default(), from, size);
        let words: Vec<&str> =
            ["inbox", "--message", &message.id].into_iter().chain(args.peek.then_some("--peek")).collect();
        MessageView {
            id: message.id.clone(),
            from: message.from.clone(),
            r#type: message.r#type.clone(),
            text: excerpt.text.into(),
            at: message.at,
            left_out: excerpt.rest(caller, &words),
            more: None,
            marked: excerpt.marked(),
        }
    }
}

impl<'a> InboxView<'a> {
    /// `waiting` counts the unread messages after these.
    fn new(caller: &'a Caller, args: &Args, mut messages: Vec<MessageView>, waiting: usize) -> InboxView<'a> {
        let some_stay_unread = args.peek || args.after.is_some() || messages.iter().any(|it| it.left_out.is_some());
        if let Some(last) = messages.last_mut() {
            let after = some_stay_unread.then_some(["--after", last.id.as_str()]).into_iter().flatten();
            let words: Vec<&str> = ["inbox"].into_iter().chain(args.peek.then_some("--peek")).chain(after).collect();
            last.more = More::of(waiting, || paging::command(caller, &words));
        }
        InboxView { messages, caller }
    }

    pub fn of_one(caller: &'a Caller, args: &Args, budget: Budget, message: &Message, from: usize) -> InboxView<'a> {
        let view = |size| InboxView::new(caller, args, vec![MessageView::of(caller, args, message, from, size)], 0);
        budget.fill(0..=budget.ceiling(), view)
    }

    /// The oldest messages, each of them whole unless it is too long for a page of its own.
    pub fn of_unread(caller: &'a Caller, args: &Args, budget: Budget, unread: &[Message]) -> InboxView<'a> {
        let most = args.limit.map_or(usize::MAX, usize::from).min(budget.ceiling() / SMALLEST).min(unread.len());
        let show = |message, size| MessageView::of(caller, args, message, 0, size);
        let is_too_long = |(index, message)| {
            let alone = InboxView::new(caller, args, vec![show(message, budget.ceiling())], unread.len() - index - 1);
            !budget.fits(&alone)
        };
        let too_long: Vec<bool> = unread[..most].iter().enumerate().map(is_too_long).collect();
        let view = |count: usize, preview: usize| {
            let sizes = too_long.iter().map(|&is_cut| if is_cut { preview } else { budget.ceiling() });
            let shown = unread[..count].iter().zip(sizes).map(|(message, size)| show(message, size));
            InboxView::new(caller, args, shown.collect(), unread.len() - count)
        };
        let count = paging::largest(most.min(1)..=most, |count| budget.fits(&view(count, PREVIEW)));
        budget.fill(PREVIEW..=budget.ceiling(), |preview| view(count, preview))
    }

    /// The messages that an earlier call with the same key delivered.
    pub fn of_repeat(caller: &'a Caller, args: &Args, messages: &[Message], waiting: usize) -> InboxView<'a> {
        let shown = messages.iter().map(|message| MessageView::of(caller, args, message, 0, usize::MAX));
        InboxView::new(caller, args, shown.collect(), waiting)
    }

    /// The ids of the messages that are shown to their end.
    pub fn delivered(&self) -> Vec<String> {
        self.messages.iter().filter(|it| it.left_out.is_none()).map(|it| it.id.clone()).collect()
    }
}

impl View for InboxView<'_> {
    fn text(&self) -> String {
        let (wording, zone) = (Wording::of(&self.caller.team), Zone::of(&self.caller.team));
        if self.messages.is_empty() {
            return wording.say("inbox-empty", &[("agent", &self.caller.actor.name)]);
        }
        terminal::lines(self.messages.iter().flat_map(|it| {
            let (kind, id, at) = (terminal::word(&it.r#type), terminal::word(&it.id), times::local(it.at, &zone));
            let heading =
                wording.say("inbox-message", &[("type", &kind), ("from", &it.from), ("at", &at), ("id", &id)]);
            let rest = it.left_out.as_ref().map(|rest| rest.text(wording));
            let more = it.more.as_ref().map(|more| more.text(wording, "left-out-messages"));
            [heading, terminal::indent(&it.marked)].into_iter().chain(rest).chain(more)
        }))
    }
}
