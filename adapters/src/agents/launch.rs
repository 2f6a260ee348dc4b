//! Starting an agent's program in a pane.

use super::occupant::{self, Occupant};
use super::{CliProfile, Opening, Place, identity};
use crate::sys::shell;
use crate::tmux::{Keys, Pane, Tmux, TmuxError, literal};
use crate::workspace::store;
use daicho_journal::AgentId;
use daicho_projections::delivery::RunningCli;
use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// Where `PATH` finds a program.
pub(crate) fn locate(program: &str, root: &Path) -> Option<PathBuf> {
    let runs =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    if program.contains('/') {
        return Some(root.join(program)).filter(runs);
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(runs)
}

/// Our own `PATH`, on which `daicho` is this program.
pub(crate) fn search_path() -> String {
    let (path, own) =
        (env::var("PATH").unwrap_or_default(), env::current_exe().and_then(|own| own.canonicalize()).ok());
    let found = locate("daicho", Path::new("")).and_then(|found| found.canonicalize().ok());
    match own.as_deref().filter(|_| own != found).and_then(Path::parent) {
        Some(folder) => format!("{}:{path}", folder.display()),
        None => path,
    }
}

impl CliProfile {
    /// The program that it launches, if that cannot be found.
    pub fn missing_program(&self, root: &Path) -> Option<&str> {
        self.launch.first().map(String::as_str).filter(|program| locate(program, root).is_none())
    }
}

pub(crate) struct Launch<'a> {
    pub root: &'a Path,
    pub place: &'a Place,
    pub agent: &'a AgentId,
    pub running: &'a RunningCli,
    pub profile: &'a CliProfile,
    pub unattended: bool,
    /// The permission flags that another launcher gave the program before.
    pub kept: &'a [String],
    pub opening: &'a Opening,
    pub prompt: Option<&'a str>,
}

impl Launch<'_> {
    fn is_in_worktree(&self) -> bool {
        self.place.folder != self.root
    }

    fn skips_checks(&self) -> bool {
        self.unattended || self.profile.is_unattended_with(self.kept)
    }

    fn words(&self, variables: Vec<String>) -> Vec<String> {
        let own =
            [format!("{}={}", identity::AGENT, self.agent), format!("{}={}", identity::WORKSPACE, self.root.display())];
        let variables = own.into_iter().chain(variables);
        let mut command = self.profile.command_line(
            self.place,
            self.running.model.as_deref(),
            self.unattended,
            self.kept,
            &self.opening.arguments(self.profile),
            self.prompt,
        );
        // A program with a relative path is the project's.
        if let Some(program) = command.first_mut().filter(|program| program.contains('/') && self.is_in_worktree()) {
            *program = self.root.join(&program).to_string_lossy().into();
        }
        ["env".to_owned()].into_iter().chain(variables).chain(command).collect()
    }

    fn label(&self, tmux: &Tmux, id: &str) -> Result<(), TmuxError> {
        super::turns::forget(&self.root.join(crate::workspace::PRIVATE), self.agent);
        let model = self.running.model.as_deref().unwrap_or_default();
        let cli = ["set-option", "-p", "-t", id, "@agent_cli", &self.running.cli];
        let by_name = if self.profile.allows_by_name && !self.skips_checks() { "1" } else { "0" };
        let by_name = ["set-option", "-p", "-t", id, "@daicho_by_name", by_name];
        let occupant = Occupant::relaunched(&self.running.cli, self.kept).spell();
        let occupant = ["set-option", "-p", "-t", id, occupant::OPTION, &occupant];
        tmux.run(&[&cli, &["set-option", "-p", "-t", id, "@model_name", model], &by_name, &occupant]).map(drop)
    }

    /// Makes the program the pane's own process, in place of whatever is there. No shell stands in between, so tmux
    /// reports the program's name, and its exit leaves a dead pane that takes no keys.
    pub fn respawn(&self, tmux: &Tmux, id: &str, mark: &str) -> Result<(), TmuxError> {
        self.label(tmux, id)?;
        // A tmux server that was running before may not have the variable by which `install` found the CLI's settings.
        let home = self.profile.conversations.moved_home();
        let rules = self.profile.allow_variable.as_ref().filter(|_| !self.skips_checks());
        let rules = rules.map(|variable| variable.assignment(self.place));
        let variables = home.into_iter().chain(rules).chain([format!("PATH={}", search_path())]);
        let (folder, words) = (literal(&self.place.folder.to_string_lossy()), self.words(variables.collect()));
        let respawn: Vec<&str> = ["respawn-pane", "-k", "-t", id, "-c", &folder]
            .into_iter()
            .chain(words.iter().map(String::as_str))
            .collect();
        let mark = ["set-option", "-p", "-t", id, "@daicho_mark", mark];
        let Ok(url) = env::var(store::VARIABLE) else { return tmux.run(&[&respawn, &mark]).map(drop) };
        // The session holds the store's URL only while this pane starts. It may have a password, so it is no argument.
        let started = tmux.run_as_script(&[&["set-environment", "-t", id, store::VARIABLE, &url], &respawn, &mark]);
        started.and(tmux.run(&[&["set-environment", "-u", "-t", id, store::VARIABLE]])).map(drop)
    }

    /// Starts the program again where it has exited. A shell is kept, and with it the environment it was given.
    pub fn again(&self, tmux: &Tmux, pane: &Pane, mark: &str) -> Result<(), TmuxError> {
        if pane.dead {
            return self.respawn(tmux, &pane.id, mark);
        }
        let enter =
            self.is_in_worktree().then(|| format!("cd {} && ", shell::quote(&self.place.folder.to_string_lossy())));
        let line = enter.unwrap_or_default() + &shell::join(self.words(Vec::new()));
        self.label(tmux, &pane.id)?;
        Keys { tmux, pane }.run_in_shell(&line, mark)
    }
}
