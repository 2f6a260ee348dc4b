//! A run's branch: where it starts, and where it stands now.

use super::Code;
use crate::agents::Profiles;
use crate::agents::install::lookup;
use crate::sys::{limits, shell};
use crate::workspace::config;
use crate::{Error, Result};
use daicho_journal::{Content, Fact, GitId, RunId};
use daicho_projections::code::branches::{self, Branch};
use daicho_projections::{DecisionContext, ErrorCode};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What the repository says about a run that is about to start.
pub struct Start {
    /// Where a new branch would start.
    head: GitId,
    /// Every branch, with its tip.
    branches: Vec<(String, GitId)>,
    host: Option<String>,
}

impl Code<'_> {
    pub(super) fn head(&self) -> Result<GitId> {
        let missing = || {
            Error::invalid(
                ErrorCode::Git,
                format!("the repository at {} has no commit", self.git.folder.display()),
                "commit what the team is to start from",
            )
        };
        self.git.resolve("HEAD^{commit}")?.ok_or_else(missing)
    }

    /// It only reads, so it works in a sandbox too.
    pub fn start(&self) -> Result<Start> {
        let listing = self.git.run(&["for-each-ref", "--format=%(objectname) %(refname:strip=2)", "refs/heads"])?;
        let branch =
            |line: &str| line.split_once(' ').and_then(|(tip, name)| Some((name.to_owned(), tip.parse().ok()?)));
        let host = self.workspace.machine().map(|machine| machine.id);
        Ok(Start { head: self.head()?, branches: listing.lines().filter_map(branch).collect(), host })
    }

    /// The same for a run that may have been queued behind another, whose branch it then goes on from.
    pub(super) fn start_of(&self, run: &RunId) -> Result<Start> {
        let Some((earlier, branch)) = self.read(|state| branches::preceding(state, run))? else { return self.start() };
        self.require_own(&earlier)?;
        let head = match self.git.branch_tip(&branch.name)? {
            Some(_) => self.tip(&branch)?,
            None => self.tip_of_missing(&branch)?,
        };
        Ok(Start { head, ..self.start()? })
    }

    pub fn start_branch(&self, ctx: &mut DecisionContext<'_>, run: &RunId, start: &Start) {
        let wanted = self.settings.branch_of(run);
        let (branch, base) = if self.settings.shares_branch() {
            let tip = start.branches.iter().find(|(name, _)| *name == wanted).map(|(_, tip)| tip);
            (wanted, tip.unwrap_or(&start.head))
        } else {
            // A branch of that name is somebody else's, such as an earlier journal's.
            let taken: BTreeSet<&String> = start.branches.iter().map(|(name, _)| name).collect();
            let mut names = [wanted.clone()].into_iter().chain((2..).map(|number| format!("{wanted}-{number}")));
            (names.find(|name| !taken.contains(name)).unwrap_or_default(), &start.head)
        };
        let fact = Fact::BranchStarted { run: run.clone(), branch, base: base.clone(), host: start.host.clone() };
        ctx.as_system(|ctx| ctx.emit(fact, Content::NONE));
    }

    /// What someone who starts a run should know now, and not in the morning.
    pub fn cautions(&self) -> Result<Vec<String>> {
        let status = self.git.feed(&["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"], b"")?;
        let changed =
            status.split(|byte| *byte == 0).filter_map(|entry| Some(String::from_utf8_lossy(entry.get(3..)?)));
        let changed: Vec<_> = changed.collect();
        let own = self.own_changes(&changed)?;
        let changed: Vec<_> = changed.into_iter().filter(|path| !own.contains(Path::new(&**path))).collect();
        let more = if changed.len() > 3 { format!(" and {} more", changed.len() - 3) } else { String::new() };
        let edits = format!(
            "the team starts from the last commit, without your uncommitted edits: {}{more}",
            changed[..changed.len().min(3)].join(", ")
        );
        Ok((!changed.is_empty())
            .then_some(edits)
            .into_iter()
            .chain(self.require_identity().err().map(|lack| lack.to_string()))
            .collect())
    }

    /// The files that the team does not miss: daicho's configuration, and those `changed` only in daicho's blocks.
    fn own_changes(&self, changed: &[Cow<'_, str>]) -> Result<BTreeSet<PathBuf>> {
        let mut own = BTreeSet::from([self.prefix.join(config::FILE)]);
        for file in lookup::files(&Profiles::of(self.catalog, &self.team)?) {
            let path = self.prefix.join(file);
            if changed.iter().any(|changed| path == Path::new(&**changed)) {
                // Git prints nothing for a file that was never committed.
                let committed =
                    self.git.output(&["cat-file", "--filters", &format!("HEAD:{}", path.display())], b"")?;
                let now = limits::read_file(&self.git.folder.join(&path), limits::TEXT);
                own.extend(
                    now.is_ok_and(|now| lookup::own_text(&now) == lookup::own_text(&committed.stdout)).then_some(path),
                );
            }
        }
        Ok(own)
    }

    pub(super) fn require_identity(&self) -> Result<()> {
        if self.git.ask(&["var", "GIT_AUTHOR_IDENT"])?.is_some()
            && self.git.ask(&["var", "GIT_COMMITTER_IDENT"])?.is_some()
        {
            return Ok(());
        }
        Err(Error::invalid(
            ErrorCode::Git,
            "git has no identity to commit with, so nothing can land",
            "set `git config user.name` and `git config user.email`",
        ))
    }

    pub(super) fn branch_of(&self, run: &RunId) -> Result<Branch> {
        let missing = || {
            Error::invalid(
                ErrorCode::NoWorktree,
                format!("{run} has no branch yet"),
                "the notifier starts it, and so does `daicho code sync`",
            )
        };
        self.read(|state| branches::of_run(state, run))?.ok_or_else(missing)
    }

    /// Whether `commit` has all of `landed`'s work, also if that was rebased or squashed.
    fn includes(&self, commit: &GitId, landed: &GitId) -> Result<bool> {
        let is_absorbed = || {
            self.git
                .merge_commits(commit.as_str(), landed.as_str())
                .is_ok_and(|merged| self.git.tree_of(commit).is_ok_and(|tree| tree == merged.tree))
        };
        Ok(self.git.is_ancestor(landed, commit)? || is_absorbed())
    }

    /// The branch's tip. A missing branch is made. Someone may add to it or rebase it, but not drop what has landed.
    pub(super) fn tip(&self, branch: &Branch) -> Result<GitId> {
        let (name, _alone) = (&branch.name, self.workspace.take_turn("code-branch")?);
        let landed = self.read(|state| branches::last_landed(state, name))?;
        let known = landed.as_ref().unwrap_or(&branch.base);
        match (self.git.branch_tip(name)?.map(|tip| self.take_back(name, tip, known)).transpose()?, landed) {
            (Some(tip), Some(landed)) if !self.includes(&tip, &landed)? => {
                let message = format!("the branch {name} was moved, and lacks work that had landed on it");
                let hint = format!(
                    "restore the branch, then use `git revert` for anything that you do not want: {}",
                    shell::join(["git", "branch", "-f", name, landed.as_str()])
                );
                Err(Error::invalid(ErrorCode::BranchBusy, message, hint))
            }
            (Some(tip), _) => Ok(tip),
            (None, _) => {
                let tip = self.tip_of_missing(branch)?;
                self.git.move_branch(name, None, &tip, "daicho: start").map(|()| tip)
            }
        }
    }

    /// A branch that was merged and deleted goes on from where that work is now.
    fn tip_of_missing(&self, branch: &Branch) -> Result<GitId> {
        let head = self.head()?;
        Ok(match self.read(|state| branches::last_landed(state, &branch.name))? {
            Some(landed) if self.includes(&head, &landed)? => head,
            landed => landed.unwrap_or(branch.base.clone()),
        })
    }

    /// Refuses a run whose code work is another host's.
    pub(super) fn require_own(&self, run: &RunId) -> Result<()> {
        let (host, Some(own)) =
            (self.read(|state| branches::of_run(state, run))?.and_then(|branch| branch.host), self.workspace.machine())
        else {
            return Ok(());
        };
        let Some(host) = host.filter(|host| *host != own.id) else { return Ok(()) };
        let other = self.workspace.engine.machines()?.all.into_iter().find(|machine| machine.id == host);
        let place = other.map_or("another host".into(), |other| format!("the host {} ({})", other.name, other.folder));
        Err(Error::invalid(
            ErrorCode::OtherHost,
            format!("the code of {run} is handled on {place}"),
            "its worktrees, checks and branch are there",
        ))
    }
}
