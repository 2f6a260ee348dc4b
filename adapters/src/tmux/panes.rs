//! Which pane is whose. A pane is known by its `@agent_id` or `@agent_role` option, never by its index.

use super::{Tmux, TmuxError, team, unescaped};
use crate::Workspace;
use daicho_journal::{AgentId, random_id};
use daicho_projections::delivery::PaneSize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const SEPARATOR: &str = "|:|";
const TAG: &str = "#{?@agent_id,#{@agent_id},#{@agent_role}}";

/// The title is last, as it alone can hold anything.
const FIELDS: [&str; 22] = [
    "#{pane_id}",
    "#{pane_pid}",
    "#{session_id}",
    "#{socket_path},#{pid}",
    TAG,
    "#{@agent_cli}",
    "#{@daicho_workspace}",
    "#{@daicho_up}",
    "#{@daicho_mark}",
    "#{pane_current_path}",
    "#{pane_current_command}",
    "#{pane_dead}",
    "#{pane_in_mode}",
    "#{||:#{pane_input_off},#{pane_synchronized}}",
    "#{&&:#{pane_active},#{&&:#{window_active},#{session_attached}}}",
    "#{pane_width} #{pane_height}",
    "#{cursor_y}",
    "#{cursor_flag}",
    "#{window_id}",
    "#{@daicho_by_name}",
    "#{@daicho_occupant}",
    "#{pane_title}",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Pane {
    pub id: String,
    pub(crate) pid: u32,
    pub(crate) session: String,
    pub(crate) window: String,
    /// The socket and the server's process id, as `$TMUX` begins.
    pub(crate) server: String,
    pub(crate) agent: String,
    /// The CLI that a launcher says it started here.
    pub(crate) cli: String,
    /// What daicho has seen running here, in a pane that it did not make.
    pub(crate) occupant: String,
    pub(crate) workspace: String,
    /// How `daicho up` launched it: `attended` or `unattended`. Empty for a pane that it did not make.
    pub(crate) up: String,
    /// Its CLI was told to run every `daicho` command without asking.
    pub(crate) allowed_by_name: bool,
    pub(crate) mark: String,
    pub(crate) path: PathBuf,
    pub(crate) command: String,
    pub(crate) dead: bool,
    pub(crate) in_mode: bool,
    pub(crate) locked: bool,
    pub(crate) watched: bool,
    pub(crate) size: PaneSize,
    pub(crate) cursor_row: Option<usize>,
    pub(crate) cursor_hidden: bool,
    pub(crate) title: String,
}

impl Pane {
    fn parse(line: &str) -> Option<Pane> {
        let fields: [&str; FIELDS.len()] = line.splitn(FIELDS.len(), SEPARATOR).collect::<Vec<_>>().try_into().ok()?;
        let [id, pid, session, server, agent, cli, workspace, up, mark, path, command, rest @ ..] = fields;
        let [dead, in_mode, locked, watched, size, cursor_row, cursor_shown, window, by_name, occupant, title] = rest;
        let (columns, rows) = size.split_once(' ')?;
        let is_set = |flag: &str| !matches!(flag, "" | "0");
        id.strip_prefix('%')?.parse::<u32>().ok()?;
        Some(Pane {
            id: id.into(),
            pid: pid.parse().ok()?,
            session: session.into(),
            window: window.into(),
            server: server.replace(r"\$", "$"),
            agent: agent.into(),
            cli: cli.into(),
            occupant: occupant.into(),
            workspace: unescaped(workspace),
            up: up.into(),
            allowed_by_name: is_set(by_name),
            mark: mark.into(),
            path: unescaped(path).into(),
            command: command.into(),
            dead: is_set(dead),
            in_mode: is_set(in_mode),
            locked: is_set(locked),
            watched: is_set(watched),
            size: PaneSize { columns: columns.parse().ok()?, rows: rows.parse().ok()? },
            cursor_row: cursor_row.parse().ok(),
            cursor_hidden: !is_set(cursor_shown),
            title: title.into(),
        })
    }

    /// The workspace that it was made for, or else the one that it stands in.
    fn home(&self) -> Option<PathBuf> {
        let made_for =
            Some(PathBuf::from(&self.workspace)).filter(|root| root.is_absolute() && Workspace::exists(root));
        made_for.or_else(|| Workspace::around(&self.path))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Found<'a> {
    One(&'a Pane),
    None,
    Several,
}

/// The tagged panes of one workspace.
#[derive(Clone, Debug, Default)]
pub struct Panes {
    /// Each with how sure it is that it is ours; lower is surer.
    ranked: Vec<(u8, Pane)>,
    /// The ids of those that still name the folder as it was before a rename.
    pub(super) moved: Vec<String>,
    /// The screens that were captured with the listing, by pane id.
    screens: BTreeMap<String, String>,
}

impl Panes {
    /// Panes of another workspace are never ours. A pane outside every workspace is, if it shares a session with
    /// one of ours or if we have none at all.
    fn of_workspace(mut all: Vec<Pane>, root: &Path) -> Panes {
        let moved = team::adopt_moved(&mut all, root);
        let mut ranked: Vec<(u8, Pane)> = Vec::new();
        for pane in all.into_iter().filter(|pane| !pane.agent.is_empty()) {
            // A window that is linked into several sessions is listed once for each.
            if let Some((_, same)) = ranked.iter_mut().find(|(_, known)| known.id == pane.id) {
                if pane.watched {
                    *same = pane;
                }
            } else if Path::new(&pane.workspace) == root {
                ranked.push((0, pane));
            } else {
                match pane.home() {
                    Some(home) if home == root => ranked.push((1, pane)),
                    Some(_) => {}
                    None => ranked.push((2, pane)),
                }
            }
        }
        let own: Vec<String> =
            ranked.iter().filter(|(rank, _)| *rank < 2).map(|(_, pane)| pane.session.clone()).collect();
        ranked.retain(|(_, pane)| own.is_empty() || own.contains(&pane.session));
        Panes { ranked, moved, screens: BTreeMap::new() }
    }

    pub fn of(&self, agent: &AgentId) -> Found<'_> {
        let tagged = || self.ranked.iter().filter(|(_, pane)| pane.agent == agent.as_str());
        let surest = tagged().map(|(rank, _)| *rank).min();
        let mut best = tagged().filter(|(rank, _)| Some(*rank) == surest).map(|(_, pane)| pane);
        match (best.next(), best.next()) {
            (None, _) => Found::None,
            (Some(pane), None) => Found::One(pane),
            _ => Found::Several,
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Pane> {
        self.ranked.iter().map(|(_, pane)| pane)
    }
}

impl Tmux {
    /// The panes of the workspace at `root`, as they are now.
    pub fn panes(&self, root: &Path) -> Result<Panes, TmuxError> {
        self.list(root, "1", &[])
    }

    /// The same, with the screens of the panes `ids`. It fails if one of those is gone.
    pub(crate) fn panes_with_screens(&self, root: &Path, ids: &[String]) -> Result<Panes, TmuxError> {
        self.list(root, "1", ids)
    }

    /// Enough of them to find `agent`'s. Usually that is one short call, with the screen of its `likely` pane.
    pub(crate) fn panes_of_agent(
        &self,
        root: &Path,
        agent: &AgentId,
        likely: Option<&String>,
    ) -> Result<Panes, TmuxError> {
        let filter = format!("#{{==:{TAG},{agent}}}");
        match self.list(root, &filter, likely.map_or(&[], std::slice::from_ref)) {
            // Whether a pane outside every workspace counts depends on the other agents' panes.
            Ok(panes) if panes.ranked.iter().any(|(rank, _)| *rank < 2) => Ok(panes),
            Ok(_) | Err(TmuxError::Refused(_)) => self.panes(root),
            failure => failure,
        }
    }

    fn list(&self, root: &Path, filter: &str, ids: &[String]) -> Result<Panes, TmuxError> {
        // No screen can hold this line.
        let divider = random_id().map_err(|cause| TmuxError::Refused(cause.to_string()))?;
        let (fields, divide) = (FIELDS.join(SEPARATOR), ["display-message", "-p", &divider]);
        let captures: Vec<_> = ids.iter().map(|id| ["capture-pane", "-p", "-e", "-t", id]).collect();
        let list = ["list-panes", "-a", "-f", filter, "-F", &fields];
        let mut commands: Vec<&[&str]> = vec![&list];
        commands.extend(captures.iter().flat_map(|capture| [&divide[..], capture]));
        let (output, divider) = (self.run(&commands)?, format!("{divider}\n"));
        let mut parts = output.split(&divider);
        let listed = parts.next().unwrap_or_default().lines().filter_map(Pane::parse).collect();
        let screens = ids.iter().cloned().zip(parts.map(String::from)).collect();
        Ok(Panes { screens, ..Panes::of_workspace(listed, root) })
    }

    /// The state and the screen of one of `panes`, taken at the same instant.
    pub(crate) fn capture(&self, panes: &Panes, pane: &Pane) -> Result<(Pane, String), TmuxError> {
        let id = pane.id.as_str();
        if let Some(screen) = panes.screens.get(id) {
            return Ok((pane.clone(), screen.clone()));
        }
        let state = ["display-message", "-p", "-t", id, &FIELDS.join(SEPARATOR)];
        let output = self.run(&[&state, &["capture-pane", "-p", "-e", "-t", id]])?;
        let parsed = output.split_once('\n').and_then(|(state, screen)| Some((Pane::parse(state)?, screen.to_owned())));
        parsed.filter(|(pane, _)| pane.id == id).ok_or_else(|| TmuxError::Refused(format!("pane {id} is gone")))
    }
}
