//! One look at an agent's pane.

use super::{Profiles, Screen, turns};
use crate::tmux::{Found, Pane, Panes, Tmux, TmuxError};
use daicho_journal::AgentId;
use daicho_projections::delivery::{PaneObservation, Reading};
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Look {
    /// Without its mark, which only the notifier can read.
    pub sight: PaneObservation,
    pub pane: Option<Pane>,
    /// The profile that the screen was read with.
    pub cli: String,
    /// tmux names a shell, yet the screen is a running CLI's, as under a wrapper script. No command may be typed there.
    pub(crate) wrapped: bool,
}

impl Look {
    pub(crate) fn blind(reading: Reading, cli: &str) -> Look {
        Look { sight: PaneObservation::of(reading), pane: None, cli: cli.into(), wrapped: false }
    }

    /// `cli` is what the agent should be running. A launcher's `@agent_cli` option overrules it.
    pub fn at(
        tmux: &Tmux,
        panes: &Panes,
        private: &Path,
        profiles: &Profiles,
        agent: &AgentId,
        cli: &str,
    ) -> Result<Look, TmuxError> {
        let (pane, capture) = match panes.of(agent) {
            Found::One(pane) => tmux.capture(&pane.id)?,
            Found::None => return Ok(Look::blind(Reading::Missing, cli)),
            Found::Several => return Ok(Look::blind(Reading::Ambiguous, cli)),
        };
        if pane.agent != agent.as_str() {
            return Ok(Look::blind(Reading::Missing, cli));
        }
        let cli = if profiles.get(&pane.cli).is_ok() { &pane.cli } else { cli }.to_owned();
        let Ok(profile) = profiles.get(&cli) else { return Ok(Look::blind(Reading::Unknown, &cli)) };
        let screen = Screen {
            capture: &capture,
            cursor_row: pane.cursor_row,
            cursor_hidden: pane.cursor_hidden,
            title: Some(&pane.title),
            command: Some(&pane.command),
        };
        let verdict = profile.classify(screen);
        let has_focus = || {
            let as_cli = profile.classify(Screen { command: Some(""), ..screen }).reading;
            pane.cursor_hidden || matches!(as_cli, Reading::Idle | Reading::Draft | Reading::Busy)
        };
        let wrapped = verdict.reading == Reading::Exited && !pane.dead && has_focus();
        let reading = match verdict.reading {
            _ if pane.dead => Reading::Exited,
            _ if pane.in_mode => Reading::CopyMode,
            _ if pane.locked => Reading::Locked,
            Reading::Idle if turns::has_just_begun(private, agent) => Reading::Busy,
            reading => reading,
        };
        let sight = PaneObservation {
            reading,
            composer: verdict.composer,
            mark: None,
            watched: pane.watched,
            commands: profile.commands(),
        };
        Ok(Look { sight, pane: Some(pane), cli, wrapped })
    }
}
