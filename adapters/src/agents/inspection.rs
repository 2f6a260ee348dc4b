//! Captures an agent's pane and classifies its screen.

use super::last_turn::LastTurn;
use super::occupant::Occupant;
use super::{Profiles, Screen, turns};
use crate::tmux::{Found, Pane, Panes, Tmux, TmuxError};
use daicho_journal::AgentId;
use daicho_projections::delivery::{PaneObservation, Reading, RunningCli};
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Inspection {
    /// Without its mark, which only the notifier can read.
    pub observation: PaneObservation,
    pub pane: Option<Pane>,
    /// The profile that the screen was read with.
    pub cli: String,
    /// tmux names a shell, yet the screen is a running CLI's, as under a wrapper script. No command may be typed there.
    pub(crate) wrapped: bool,
    /// What another launcher started here, if that is not what the journal names. A relaunch starts it again.
    pub(crate) instead: Option<RunningCli>,
}

impl Inspection {
    pub(crate) fn without_screen(reading: Reading, cli: &str) -> Inspection {
        Inspection {
            observation: PaneObservation::of(reading),
            pane: None,
            cli: cli.into(),
            wrapped: false,
            instead: None,
        }
    }

    /// `cli` is what the agent should be running. What really runs there overrules it, as does a launcher's
    /// `@agent_cli` option.
    pub fn of(
        tmux: &Tmux,
        panes: &Panes,
        private: &Path,
        profiles: &Profiles,
        agent: &AgentId,
        cli: &str,
    ) -> Result<Inspection, TmuxError> {
        let (pane, capture) = match panes.of(agent) {
            Found::One(pane) => tmux.capture(panes, pane)?,
            Found::None => return Ok(Inspection::without_screen(Reading::Missing, cli)),
            Found::Several => return Ok(Inspection::without_screen(Reading::Ambiguous, cli)),
        };
        if pane.agent != agent.as_str() {
            return Ok(Inspection::without_screen(Reading::Missing, cli));
        }
        let screen = Screen {
            capture: &capture,
            cursor_row: pane.cursor_row,
            cursor_hidden: pane.cursor_hidden,
            title: Some(&pane.title),
            command: Some(&pane.command),
        };
        let occupant = Occupant::of(tmux, &pane, screen, profiles, cli);
        // The journal's model means nothing to another CLI.
        let instead =
            occupant.as_ref().filter(|it| it.replaces(cli)).map(|it| RunningCli { cli: it.cli.clone(), model: None });
        let labelled = if profiles.get(&pane.cli).is_ok() { &pane.cli } else { cli };
        let cli = occupant.map_or_else(|| labelled.to_owned(), |occupant| occupant.cli);
        let Ok(profile) = profiles.get(&cli) else { return Ok(Inspection::without_screen(Reading::Unknown, &cli)) };
        let classification = profile.classify(screen);
        let has_focus = || {
            let as_cli = profile.classify(Screen { command: Some(""), ..screen }).reading;
            pane.cursor_hidden || matches!(as_cli, Reading::Idle | Reading::Draft | Reading::Busy)
        };
        let wrapped = classification.reading == Reading::Exited && !pane.dead && has_focus();
        let reading = match classification.reading {
            _ if pane.dead => Reading::Exited,
            _ if pane.in_mode => Reading::CopyMode,
            _ if pane.locked => Reading::Locked,
            Reading::Idle if turns::has_just_begun(private, agent) => Reading::Busy,
            Reading::Idle if !pane.size.fits_a_wake_up() => Reading::TooSmall,
            Reading::Unknown if pane.size.is_tiny() => Reading::TooSmall,
            reading => reading,
        };
        let last_turn = LastTurn::of(private, agent);
        let recorded_limit = last_turn.limit().map(|(text, at)| profile.limit.read(&text, Some(at)));
        let observation = PaneObservation {
            reading,
            composer: classification.composer,
            mark: None,
            watched: pane.watched,
            commands: profile.commands(),
            output: classification.output,
            size: Some(pane.size),
            may_hide_work: classification.hides_busy || turns::is_open(private, agent),
            has_background_job: classification.has_background_job || last_turn.has_background_job,
            limits: recorded_limit.into_iter().chain(classification.limit).collect(),
        };
        Ok(Inspection { observation, pane: Some(pane), cli, wrapped, instead })
    }
}
