//! `redact`: erasing a leaked secret.

use crate::app::caller::warn_about;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::output::terminal::{self, count};
use daicho_adapters::code;
use daicho_adapters::dialects::playbook::clean_digests;
use daicho_adapters::sync::secret::{MASK, Secret};
use daicho_adapters::sync::{Files, Holders, Scope};
use daicho_journal::Seq;
use daicho_projections::team::actors;
use daicho_replay::{Command, Exposure};
use serde::Serialize;

/// How many events or files are named in text. JSON has them all.
const NAMED: usize = 20;
/// How often the secret is masked again because it was saved meanwhile.
const ROUNDS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The secret; `-` reads it from standard input, which keeps it out of the shell's history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    matching: String,
    /// Why, for the record
    #[arg(long, value_name = "TEXT", default_value = "a leaked secret")]
    reason: String,
    /// Mask it. Without this, only say where it is
    #[arg(long)]
    yes: bool,
}

fn some_of<T: ToString>(items: &[T], noun: &str) -> String {
    let named: Vec<String> = items.iter().take(NAMED).map(T::to_string).collect();
    match items.len() {
        0 => format!("no {noun}"),
        length => format!("{} ({}{})", count(length, noun), named.join(", "), if length > NAMED { ", …" } else { "" }),
    }
}

/// One reason why the secret is not gone.
struct Remainder {
    code: &'static str,
    what: String,
    hint: &'static str,
}

#[derive(Serialize)]
struct RedactionView {
    masked: bool,
    events: Vec<Seq>,
    files: Vec<String>,
    /// The events that hold the secret where it cannot be masked.
    sealed: Vec<Seq>,
    /// The files that need it, as part of an address or of such a setting.
    needed: Vec<String>,
    /// The files that could not be searched.
    unread: Vec<String>,
    /// The commits, snapshots and files of worktrees that hold it.
    git: Vec<String>,
}

impl View for RedactionView {
    fn text(&self) -> String {
        let places = format!("{} and {}", some_of(&self.events, "event"), some_of(&self.files, "file"));
        if self.masked {
            return format!("replaced the text by {MASK} in {places}");
        }
        let remainders: String = self.out_of_reach().iter().map(|it| format!("\n{}", it.what)).collect();
        format!("the text is in {places}{remainders}\nnothing was changed; to mask it, add `--yes`")
    }
}

impl RedactionView {
    fn out_of_reach(&self) -> Vec<Remainder> {
        let unread = (!self.unread.is_empty()).then(|| Remainder {
            code: "not_erased",
            what: format!("it may be in {} that cannot be searched", some_of(&self.unread, "file")),
            hint: "delete them, move them away or make them readable, then repeat this command",
        });
        let sealed = (!self.sealed.is_empty()).then(|| Remainder {
            code: "sealed",
            what: format!(
                "it stays in an id, a path, a key or a setting of {}, which cannot change without breaking the hash chain",
                some_of(&self.sealed, "event")
            ),
            hint: "treat the secret as leaked, and rotate it",
        });
        let needed = (!self.needed.is_empty()).then(|| Remainder {
            code: "needed",
            what: format!("it stays in {}, as part of an address or a setting", some_of(&self.needed, "file")),
            hint: "treat the secret as leaked, and rotate it",
        });
        let git = (!self.git.is_empty()).then(|| Remainder {
            code: "in_git",
            what: format!("it stays in git or a worktree, in {}", some_of(&self.git, "place")),
            hint: "daicho does not rewrite git: rotate the secret, and remove it from these yourself",
        });
        [unread, sealed, needed, git].into_iter().flatten().collect()
    }

    /// The error for a redaction that has left the secret somewhere. It has the code of the first remainder.
    fn incomplete(&self, remainders: &[Remainder]) -> Option<CommandError> {
        let (first, all) = (remainders.first()?, Vec::from_iter(remainders.iter().map(|it| it.what.as_str())));
        let error = CommandError::failed(first.code, format!("{}, but {}", self.text(), all.join("; ")), first.hint)
            .with_detail("events", &self.events)
            .with_detail("files", &self.files)
            .with_detail("sealed", &self.sealed)
            .with_detail("needed", &self.needed)
            .with_detail("unread", &self.unread)
            .with_detail("git", &self.git);
        Some(error)
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let secret = Secret::new(&context.text(args.matching)?)?;
    let (mask, is_in_name) = (&|bytes: &[u8]| secret.mask(bytes), &|name: &str| secret.is_in_name(name));
    let caller = context.caller(Anonymous::OperatorOverHost)?;
    let (workspace, engine) = (&caller.workspace, &caller.workspace.engine);
    if let Err(refusal) = actors::require_operator(&caller.actor, "mask a text in the journal") {
        // Without the key, whose digest would be of the secret.
        engine.execute(Command { name: "redact", actor: caller.actor.clone(), key: None }, |_| Err(refusal))?;
    }
    let files = || Files::new(workspace, caller.team.clone());
    let mut exposure = Exposure::new(mask, is_in_name);
    let before = files().holders(&secret)?;
    if !args.yes {
        engine.find_secret(&mut exposure)?;
        let (git, Holders { maskable: files, needed, unread }) =
            (code::leaks(workspace, &secret, &exposure.commits)?, before);
        let (events, sealed) = (exposure.maskable, exposure.sealed);
        return context.print(&RedactionView { masked: false, events, files, sealed, needed, unread, git });
    }

    let clean = clean_digests(workspace, &secret)?;
    let mut failures = Vec::new();
    for _ in 0..ROUNDS {
        // An edit that holds the secret must be in the journal first, or it would be imported unmasked afterwards.
        caller.with_synced_files(Scope::Everything, || ());
        engine.redact(caller.actor.clone(), &mut exposure, &clean, &args.reason)?;
        // This takes each file's lock, so whoever had read the secret from one has appended it by the time it ends.
        let pass = files().erase(mask);
        warn_about(&pass);
        failures = pass.failures;
        engine.find_secret(&mut exposure)?;
        if exposure.maskable.is_empty() {
            break;
        }
    }
    let is_scrubbed = engine.scrub()?;
    let git = code::leaks(workspace, &secret, &exposure.commits)?;
    // The files come first, as what leaves them goes into the journal.
    let Holders { maskable: left, needed, unread } = files().holders(&secret)?;
    engine.find_secret(&mut exposure)?;

    let mut remainders = Vec::from_iter((!is_scrubbed).then(|| Remainder {
        code: "not_scrubbed",
        what: "an older transaction keeps its old bytes in the database's files".into(),
        hint: "end whatever has a transaction open, such as a paused `log`, then repeat this command",
    }));
    let hint = "check that the files can be written, then repeat this command";
    if !left.is_empty() || !exposure.maskable.is_empty() {
        let what = format!("it is still in {} and {}", some_of(&exposure.maskable, "event"), some_of(&left, "file"));
        remainders.push(Remainder { code: "not_erased", what, hint });
    } else if !failures.is_empty() && unread.is_empty() {
        remainders.push(Remainder { code: "not_erased", what: "not every file could be cleared".into(), hint });
    }
    let (events, sealed, files) = (exposure.masked, exposure.sealed, before.maskable);
    let view = RedactionView { masked: true, events, files, sealed, needed, unread, git };
    remainders.extend(view.out_of_reach());
    view.incomplete(&remainders).map_or(Ok(()), Err)?;
    let own = workspace.machine().map(|host| host.id);
    for host in engine.machines()?.all.iter().filter(|host| Some(&host.id) != own.as_ref()) {
        terminal::warn(format!("{} may keep it in {}; run this command there too", host.name, host.folder));
    }
    context.confirm(&view)
}
