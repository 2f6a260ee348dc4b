//! Which CLI runs in a pane that another launcher made, and with which permission flags.
//!
//! The pane keeps the answer in an option, as it is needed for a relaunch, when the program is gone.

use super::foreground::{Foreground, program_name};
use super::{CliProfile, Profiles, Screen};
use crate::sys::shell::is_shell;
use crate::tmux::{Pane, Tmux};
use serde::{Deserialize, Serialize};

pub(super) const OPTION: &str = "@daicho_occupant";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Occupant {
    pub cli: String,
    flags: Vec<String>,
    /// Not known until it has been seen, nor without `/proc`.
    pid: Option<u32>,
    /// The CLI that the journal named when this one was first seen. A later change there overrules this one.
    expected: Option<String>,
    /// daicho launched it, so what its arguments add to `flags` is not the launcher's.
    relaunched: bool,
}

/// The profile that launches the first of `programs` that any does. Of several, it is the first of `likely`.
fn launcher_of<'a>(programs: &[&str], profiles: &'a Profiles, likely: &[&str]) -> Option<&'a str> {
    let launches =
        |profile: &CliProfile, program: &str| profile.launch.first().is_some_and(|it| program_name(it) == program);
    programs.iter().filter(|program| !program.is_empty() && !is_shell(program)).find_map(|program| {
        let fitting = Vec::from_iter(profiles.iter().filter(|(_, it)| launches(it, program)).map(|(name, _)| name));
        // A team's own profile may start the program through a wrapper.
        let fits = |(name, profile): &(&str, &CliProfile)| {
            fitting.contains(name) || profile.like.as_deref().is_some_and(|like| fitting.contains(&like))
        };
        let preferred = likely.iter().find_map(|likely| profiles.iter().filter(fits).find(|(name, _)| name == likely));
        let only = fitting.first().filter(|_| fitting.len() == 1);
        preferred.map(|(name, _)| name).or(fitting.iter().find(|name| *name == program).or(only).copied())
    })
}

/// The profile whose composer is on the screen: the `likely` one, or else the only one.
fn drawer_of<'a>(screen: Screen<'_>, profiles: &'a Profiles, likely: &str) -> Option<&'a str> {
    let fitting = profiles.iter().filter(|(_, profile)| profile.recognises(screen));
    let fitting: Vec<&str> = fitting.map(|(name, _)| name).collect();
    fitting.iter().find(|name| **name == likely || fitting.len() == 1).copied()
}

impl Occupant {
    pub fn relaunched(cli: &str, flags: &[String]) -> Occupant {
        Occupant { cli: cli.into(), flags: flags.to_vec(), relaunched: true, ..Occupant::default() }
    }

    /// `|` is escaped, as it is in what separates the fields of a pane.
    pub fn spell(&self) -> String {
        serde_json::json!(self).to_string().replace('|', r"\u007c")
    }

    fn remembered(pane: &Pane, profiles: &Profiles) -> Option<Occupant> {
        let known = serde_json::from_str::<Occupant>(&pane.occupant).ok();
        known.filter(|known| pane.up.is_empty() && profiles.get(&known.cli).is_ok())
    }

    /// What runs in the pane now, or else what ran there last. `expected` is the CLI that the journal names.
    pub fn of(tmux: &Tmux, pane: &Pane, screen: Screen<'_>, profiles: &Profiles, expected: &str) -> Option<Occupant> {
        let before = Occupant::remembered(pane, profiles);
        let may_have_changed = pane.up.is_empty() && !pane.dead;
        let seen = may_have_changed.then(|| Occupant::see(pane, screen, profiles, expected, before.as_ref())).flatten();
        if let Some(seen) = seen.as_ref().filter(|_| seen != before) {
            // If this fails, the next look tries again.
            let _ = tmux.run(&[&["set-option", "-p", "-t", &pane.id, OPTION, &seen.spell()]]);
        }
        seen.or(before)
    }

    fn see(
        pane: &Pane,
        screen: Screen<'_>,
        profiles: &Profiles,
        expected: &str,
        before: Option<&Occupant>,
    ) -> Option<Occupant> {
        let process = Foreground::of(pane.pid);
        // The screen is older than this, and may show a CLI that has just exited. Its flags must not be forgotten.
        let is_gone = |process: &Foreground| process.names().iter().all(|name| name.is_empty() || is_shell(name));
        if process.as_ref().map_or(before.is_some_and(|before| before.pid.is_some()), is_gone) {
            return None;
        }
        let pid = process.as_ref().map(|process| process.pid);
        let same = before.filter(|before| before.pid.is_none() || before.pid == pid);
        let likely = same.map(|same| same.cli.as_str()).into_iter().chain([pane.cli.as_str(), expected]);
        let likely: Vec<&str> = likely.filter(|name| profiles.get(name).is_ok()).collect();
        let programs: Vec<&str> =
            process.iter().flat_map(Foreground::names).chain([program_name(&pane.command)]).collect();
        let cli = launcher_of(&programs, profiles, &likely).or_else(|| drawer_of(screen, profiles, likely.first()?))?;
        let profile = profiles.get(cli).ok()?;
        let new = || {
            let arguments = process.as_ref().map(|process| process.arguments.as_slice()).unwrap_or_default();
            Occupant { cli: cli.into(), flags: profile.flags_beside(arguments, &[]), ..Occupant::default() }
        };
        let mut occupant = same.filter(|same| same.cli == cli).cloned().unwrap_or_else(new);
        occupant.pid = pid;
        occupant.expected.get_or_insert_with(|| expected.into());
        if !occupant.relaunched && !profile.is_unattended_with(&occupant.flags) && profile.classify(screen).unattended {
            occupant.flags.extend(profile.unattended_args.clone());
        }
        Some(occupant)
    }

    /// Whether a relaunch is to start this CLI, and not the `expected` one.
    pub fn replaces(&self, expected: &str) -> bool {
        self.cli != expected && self.expected.as_ref().is_none_or(|then| then == expected)
    }
}

/// Whether a CLI has started in another launcher's pane since that was last inspected. It costs no call of tmux.
pub(crate) fn has_new_occupant(pane: &Pane, profiles: &Profiles) -> bool {
    let known = Occupant::remembered(pane, profiles).and_then(|known| known.pid);
    let process = pane.up.is_empty().then(|| Foreground::of(pane.pid)).flatten();
    process.is_some_and(|it| Some(it.pid) != known && launcher_of(&it.names(), profiles, &[]).is_some())
}

/// The permission flags that the next launch of `cli` in this pane takes over from the last.
pub(crate) fn kept_flags(pane: &Pane, profiles: &Profiles, cli: &str) -> Vec<String> {
    let kept = Occupant::remembered(pane, profiles).and_then(|last| {
        let (old, new) = (profiles.get(&last.cli).ok()?, profiles.get(cli).ok()?);
        if last.cli == cli {
            return Some(new.flags_beside(&last.flags, &[]));
        }
        old.is_unattended_with(&last.flags).then(|| new.unattended_args.clone())
    });
    kept.unwrap_or_default()
}

/// The CLI that was last seen in the pane, or else the `expected` one.
pub(crate) fn cli_in(pane: &Pane, profiles: &Profiles, expected: &str) -> String {
    Occupant::remembered(pane, profiles).map_or_else(|| expected.into(), |occupant| occupant.cli)
}
