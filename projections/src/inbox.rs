//! Messages. One is settled only by being read, and read never goes back to unread.

use crate::slots::{self, Slot};
use crate::state::Stored;
use crate::turn::require_text;
use crate::{Decided, DecisionContext, Origin, Rejection, Stamp, State, assignment, roster};
use daicho_journal::{AgentId, Content, Event, Fact, Role, Seq, TaskId, Timestamp};
use serde::{Deserialize, Serialize};

/// How many read messages an inbox still shows. The journal keeps them all.
pub const READ_KEPT: usize = 30;

#[derive(Clone, Serialize, Deserialize)]
pub struct Inbox {
    pub agent: AgentId,
    pub unread: Vec<Seq>,
    /// The latest read ones, oldest first.
    pub read: Vec<Seq>,
    pub(crate) arrived: Stamp,
}

impl Stored for Inbox {
    const TABLE: &str = "inbox";
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub seq: Seq,
    pub read: bool,
}

impl Stored for Entry {
    const TABLE: &str = "message";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub id: String,
    pub from: AgentId,
    pub r#type: String,
    pub at: Timestamp,
    pub content: Content,
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let agent = match &event.fact {
        Fact::MessageSent { id, to, .. } => {
            let mut is_new = true;
            state.change(to, |inbox: &mut Inbox| {
                (inbox.arrived, is_new) = (Stamp::of(event), false);
                inbox.unread.push(event.seq);
            });
            if is_new {
                state.put(
                    to,
                    &Inbox { agent: to.clone(), unread: vec![event.seq], read: Vec::new(), arrived: Stamp::of(event) },
                );
            }
            state.put(format_args!("{to} {id}"), &Entry { seq: event.seq, read: false });
            to
        }
        Fact::MessageRead { agent, ids } => {
            let seqs = seqs_of(state, agent, ids);
            ids.iter().for_each(|id| state.change(format_args!("{agent} {id}"), |entry: &mut Entry| entry.read = true));
            state.change(agent, |inbox: &mut Inbox| {
                inbox.read.extend(inbox.unread.extract_if(.., |seq| seqs.binary_search(seq).is_ok()));
                inbox.read.sort();
                inbox.read.drain(..inbox.read.len().saturating_sub(READ_KEPT));
            });
            agent
        }
        Fact::MessageArchived { agent, ids } => {
            let seqs = seqs_of(state, agent, ids);
            state.change(agent, |inbox: &mut Inbox| inbox.read.retain(|seq| seqs.binary_search(seq).is_err()));
            agent
        }
        _ => return,
    };
    slots::touch(state, event, Slot::Inbox(agent.clone()));
    if agent.is_operator() {
        slots::touch(state, event, Slot::Board);
    }
}

fn seqs_of(state: &State<'_>, agent: &AgentId, ids: &[String]) -> Vec<Seq> {
    let mut seqs: Vec<Seq> = ids.iter().filter_map(|id| entry(state, agent, id)).map(|entry| entry.seq).collect();
    seqs.sort();
    seqs
}

pub fn get(state: &State<'_>, agent: &AgentId) -> Option<Inbox> {
    state.get(agent)
}

pub fn entry(state: &State<'_>, agent: &AgentId, id: &str) -> Option<Entry> {
    state.get(format_args!("{agent} {id}"))
}

pub fn message(state: &State<'_>, seq: Seq) -> Option<Message> {
    let event = state.event(seq)?;
    let Fact::MessageSent { id, r#type, original_at, .. } = event.fact else { return None };
    Some(Message { id, from: event.actor.name, r#type, at: original_at.unwrap_or(event.at), content: event.content })
}

pub fn unread(state: &State<'_>, agent: &AgentId) -> Vec<Message> {
    get(state, agent).iter().flat_map(|inbox| &inbox.unread).filter_map(|seq| message(state, *seq)).collect()
}

/// Whether a text can stand in `data` as an id or a type.
pub(crate) fn is_label(text: &str) -> bool {
    !text.trim().is_empty() && text.len() <= 200 && !text.contains(char::is_control)
}

pub(crate) fn new_id(ctx: &DecisionContext<'_>) -> String {
    format!("msg_{}_{:08x}", ctx.zone().local(ctx.now).format("%Y%m%d_%H%M%S"), ctx.next_seq().0)
}

pub fn send(ctx: &mut DecisionContext<'_>, to: &str, r#type: &str, text: &str) -> Decided<()> {
    let to = roster::find(&ctx.team, to)?;
    require_text("the message", Some(text), &format!("daicho send {to} \"TEXT\""))?;
    if !is_label(r#type) {
        let message = format!("{type:?} is not a message type");
        return Err(Rejection::invalid("bad_type", message, "use a short word, such as `--type note`"));
    }
    roster::check_route(ctx, &to);
    let fact = Fact::MessageSent { id: new_id(ctx), to, r#type: r#type.into(), task: None, original_at: None };
    ctx.emit(fact, Content::text(text));
    Ok(())
}

/// A message from daicho itself. What `init` finds is history, and nobody is told of it.
pub fn tell(ctx: &mut DecisionContext<'_>, to: &AgentId, r#type: &str, task: Option<&TaskId>, text: String) {
    if ctx.origin() == Origin::Import {
        return;
    }
    // What daicho would tell itself, of a task that it only inferred, is for the lead.
    let stand_in = if to.is_system() { ctx.team.first(Role::Lead) } else { AgentId::operator() };
    let to = if ctx.team.host_of(to).is_some() { to.clone() } else { stand_in };
    let fact = Fact::MessageSent { id: new_id(ctx), to, r#type: r#type.into(), task: task.cloned(), original_at: None };
    ctx.speaking_as(AgentId::system(), |ctx| ctx.emit(fact, Content::text(text)));
}

/// Whether the actor has sent any message since it was last given a task or a message.
pub fn has_spoken_since_asked(ctx: &DecisionContext<'_>) -> bool {
    let (state, me) = (&ctx.state, &ctx.actor.name);
    let asked =
        get(state, me).map(|inbox| inbox.arrived.seq).max(assignment::shown(state, me).map(|task| task.created));
    let kept = state.scan::<Inbox>("").into_iter().flat_map(|inbox| [inbox.unread, inbox.read].concat());
    kept.filter(|seq| Some(*seq) > asked).filter_map(|seq| message(state, seq)).any(|message| message.from == *me)
}

/// Marks those of `ids` as read that are in the actor's inbox and still unread.
pub fn mark_read(ctx: &mut DecisionContext<'_>, mut ids: Vec<String>) {
    let agent = ctx.me();
    ids.retain(|id| entry(&ctx.state, &agent, id).is_some_and(|entry| !entry.read));
    if !ids.is_empty() {
        ctx.emit(Fact::MessageRead { agent, ids }, Content::NONE);
    }
}
