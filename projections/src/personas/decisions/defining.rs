//! Adding, changing and retiring personas, and noting what their files hold.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::personas::registry::{self, Persona};
use crate::personas::{evolution, old_copies};
use crate::team::roster;
use daicho_journal::{AgentId, Content, Evolution, Fact, PersonaProfile};

/// A persona as a document describes it. `content` has its name as `title` and its anti-patterns as `comments`.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub id: AgentId,
    pub profile: PersonaProfile,
    pub content: Content,
}

fn check_id(id: &AgentId) -> Decided<()> {
    if !roster::may_be_named(id) {
        return Err(Rejection::invalid(
            ErrorCode::BadId,
            format!("a persona cannot be named `{id}`"),
            "choose another id",
        ));
    }
    Ok(())
}

/// Adds a persona or replaces its document. A copy from before its latest evolution does not take that back.
pub fn define(ctx: &mut DecisionContext<'_>, definition: Definition) -> Decided<()> {
    let Definition { id, mut profile, mut content } = definition;
    check_id(&id)?;

    let newer = registry::get(&ctx.state, &id).filter(|Persona { profile: known, .. }| {
        known.last_run.is_some() && known.last_run != profile.last_run && known.total_tasks > profile.total_tasks
    });
    if let Some(persona) = &newer {
        let mut learnt = persona.anti_patterns(&ctx.state);
        learnt.retain(|pattern| !content.comments.contains(pattern));
        content.comments.extend(learnt);
        profile = old_copies::merge(&ctx.state, persona, profile);
    }
    ctx.emit(Fact::PersonaDefined { persona: id, profile, outdated: newer.is_some() }, content);

    Ok(())
}

/// Adds a persona that does not exist yet. `file` is where one that does can be edited.
pub fn add(ctx: &mut DecisionContext<'_>, definition: Definition, file: &str) -> Decided<()> {
    if registry::get(&ctx.state, &definition.id).is_some_and(|persona| !persona.implied) {
        let hint = format!("give another `--id` or `--replace`, or edit {file}");
        return Err(Rejection::invalid(ErrorCode::PersonaExists, format!("persona {} exists", definition.id), hint));
    }
    define(ctx, definition)
}

/// Makes a definition stand with its own figures, however old they are.
pub(crate) fn replace(ctx: &mut DecisionContext<'_>, definition: Definition) -> Decided<()> {
    let Definition { id, profile, content } = definition;
    check_id(&id)?;
    ctx.emit(Fact::PersonaDefined { persona: id, profile, outdated: false }, content);
    Ok(())
}

/// Takes a persona out of selection and evolution. Its results and snapshots stay.
pub fn retire(ctx: &mut DecisionContext<'_>, persona: &Persona) {
    ctx.emit(Fact::PersonaRetired { persona: persona.id.clone() }, Content::NONE);
}

pub fn set_trust(ctx: &mut DecisionContext<'_>, persona: &Persona, trust: u8) {
    ctx.emit(Fact::TrustChanged { persona: persona.id.clone(), trust }, Content::NONE);
}

/// Notes a snapshot that was found as a file, so that no later one takes its number.
pub(crate) fn note_snapshot(ctx: &mut DecisionContext<'_>, persona: AgentId, generation: u32) {
    if generation >= evolution::next_generation(&ctx.state, &persona) {
        ctx.emit(Fact::SnapshotTaken { persona, generation }, Content::NONE);
    }
}

/// Notes an example that someone wrote or edited. Its text is the capture that is being taken in.
pub(crate) fn note_example(ctx: &mut DecisionContext<'_>, domain: String, name: String) {
    ctx.emit(
        Fact::ExampleAdded { domain, name, task: None, persona: None, result: None, quality: None },
        Content::NONE,
    );
}

/// Records the settings that a dialect's own file gives.
pub(crate) fn record_settings(ctx: &mut DecisionContext<'_>, settings: Evolution) {
    if ctx.state.get::<Evolution>("").unwrap_or_default() != settings {
        ctx.emit(Fact::EvolutionConfigured { settings }, Content::NONE);
    }
}
