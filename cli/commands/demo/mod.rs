//! `demo`: scripted stand-ins take one request from plan to branch, in a scratch folder and a private tmux server.

mod stand_in;

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::output::colour::Styler;
use crate::output::terminal;
use crate::output::trail::Trail;
use daicho_adapters::Workspace;
use daicho_adapters::git::Git;
use daicho_adapters::sys::shell;
use daicho_adapters::tmux::Tmux;
use daicho_adapters::workspace::{config, store};
use daicho_journal::{Fact, Seq};
use daicho_replay::Query;
use serde::Serialize;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

const TIME_LIMIT: Duration = Duration::from_secs(55);
/// In the demo's folder, this stands for the user's state folder, and so holds the worktrees.
const STATE: &str = ".state";
/// What is shown once the run is closed, each with its command.
const CLOSING: [(&str, &str); 4] = [
    (
        "worker1 said \"All tests pass\" over a typo, and the checks sent it back. Only checked, approved work is on the branch:",
        "code verify main..daicho/cmd_001",
    ),
    ("The record of each worker, by checks and verdicts:", "scores"),
    ("Closing the run evolved their personas. Their fitness, recomputed from the events alone:", "replay"),
    ("What if the workers' own grades counted, in place of that evidence?", "replay --quality self"),
];
const EXPLORE: &str = "\
  git log -p main..daicho/cmd_001    # the work, on its branch; main is as it was
  daicho why daicho/cmd_001~         # the request, checks and verdict behind a commit
  daicho log                         # who did what, and when
  daicho log --task T2               # the task that waited for another
  daicho run show cmd_001            # the request, both plans and the verdicts
  daicho persona explain tester_v1   # each term of its fitness
  daicho serve                       # the audit page, in a browser
  daicho verify                      # the hash chain
  rm -r queue && daicho rebuild      # the queue files come back, byte for byte";

#[derive(clap::Args)]
pub struct Args {
    /// Play it in this new or empty folder [default: a new temporary one]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    #[arg(long, hide = true, value_name = "PROMPT")]
    stand_in: Option<String>,
}

/// The lines under `[heading]` in the script.
fn scene(heading: &str) -> impl Iterator<Item = &'static str> {
    let heading = format!("[{heading}]");
    data::DEMO_SCRIPT.lines().skip_while(move |line| *line != heading).skip(1).take_while(|line| !line.is_empty())
}

/// The private server, which ends when this is dropped.
struct DemoWorkspace {
    root: PathBuf,
    tmux: Tmux,
    /// Holds the socket, and `daicho` under that name whatever this program's file is called.
    private: tempfile::TempDir,
}

impl DemoWorkspace {
    fn new(root: PathBuf) -> Result<DemoWorkspace> {
        // A socket's path must be short, which that of a user's own temporary folder may not be.
        let private = tempfile::tempdir_in("/tmp").or_else(|_| tempfile::tempdir())?;
        std::os::unix::fs::symlink(env::current_exe()?, private.path().join("daicho"))?;
        let demo = DemoWorkspace { root, tmux: Tmux::at(private.path().join("tmux")), private };
        // If the demo is killed, this pane takes the server down, and the notifier goes with it.
        let watch = format!("while kill -0 {}; do sleep 1; done; tmux kill-server", std::process::id());
        demo.tmux
            .run(&[&["-f", "/dev/null", "new-session", "-d", "-s", "watch", "sh", "-c", &watch]])
            .map_err(daicho_adapters::Error::from)?;
        let state = demo.root.join(STATE);
        demo.tmux
            .run(&[&["set-environment", "-g", "XDG_STATE_HOME", &state.to_string_lossy()]])
            .map_err(daicho_adapters::Error::from)?;
        Ok(demo)
    }

    /// A repository with one commit, which needs no identity or signing key of the user's.
    fn make_project(&self) -> Result<()> {
        let git = Git::at(&self.root);
        git.run(&["init", "--quiet", "--initial-branch=main"])?;
        for (key, value) in
            [("user.name", "daicho demo"), ("user.email", "demo@example.invalid"), ("commit.gpgSign", "false")]
        {
            git.run(&["config", key, value])?;
        }
        fs::write(self.root.join(config::FILE), data::DEMO_TEAM)?;
        fs::write(self.root.join(".gitignore"), format!("/{STATE}/\n"))?;
        Command::new("sh").args(["-c", &terminal::lines(scene("project"))]).current_dir(&self.root).status()?;
        git.run(&["add", "--all", "--force"])?;
        git.run(&["commit", "--quiet", "--message", "Say hello"])?;
        Ok(())
    }

    /// Runs a real command, as the operator would, on the private server.
    fn daicho(&self, arguments: &[&str]) -> Result<String> {
        let private = self.private.path();
        let mut command = Command::new(private.join("daicho"));
        command.args(arguments).current_dir(&self.root).stdin(Stdio::null());
        command.env("XDG_STATE_HOME", self.root.join(STATE));
        command.env_remove("DAICHO_AGENT").env_remove("AGENT_ROLE").env_remove("TMUX_PANE");
        command.env("TMUX", format!("{},0,0", private.join("tmux").display()));
        let output =
            command.env("PATH", format!("{}:{}", private.display(), env::var("PATH").unwrap_or_default())).output()?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
        if output.status.success() {
            Ok(said)
        } else {
            Err(self.failure(format!("`daicho {}` failed:\n{said}", shell::join(arguments))))
        }
    }

    fn failure(&self, message: String) -> CommandError {
        CommandError::failed(
            "demo",
            message,
            format!("see `daicho -C {} log`", shell::quote(&self.root.to_string_lossy())),
        )
    }
}

impl Drop for DemoWorkspace {
    fn drop(&mut self) {
        let _ = self.daicho(&["down"]);
        let _ = self.tmux.run(&[&["kill-server"]]);
    }
}

fn scratch_folder(context: &Context<'_>, wanted: Option<&Path>) -> Result<PathBuf> {
    let Some(wanted) = wanted else { return Ok(tempfile::Builder::new().prefix("daicho-demo-").tempdir()?.keep()) };
    let folder = context.start().join(wanted);
    fs::create_dir_all(&folder)?;
    // In a linked git worktree, the journal would be the main checkout's.
    if fs::read_dir(&folder)?.next().is_some() || Workspace::home(&folder)? != folder.canonicalize()? {
        let message = format!("{} is not empty, or is in a linked git worktree", folder.display());
        return Err(CommandError::input("bad_folder", message, "name a new folder, or leave out `--dir`"));
    }
    Ok(folder.canonicalize()?)
}

fn say(context: &mut Context<'_>, text: &str) -> Result<()> {
    if context.globals.json { Ok(()) } else { context.print(&text.to_owned()) }
}

/// Prints events as they are appended, until the run is closed.
fn follow(context: &mut Context<'_>, demo: &DemoWorkspace, began: Instant) -> Result<()> {
    let workspace = Workspace::open(&demo.root, data::CATALOG)?;
    let (mut head, mut closed) = (Seq::default(), false);
    let mut trail = Trail::new(&workspace.team()?, head, Styler::for_stdout());
    while !closed {
        if began.elapsed() > TIME_LIMIT {
            return Err(demo.failure(format!("the stand-ins got stuck:\n{}", demo.daicho(&["pane", "list"])?)));
        }
        std::thread::sleep(Duration::from_millis(50));
        let mut lines = Vec::new();
        head = workspace.engine.search(&Query { after: Some(head), ..Query::default() }, |record| {
            closed |= matches!(record.event()?.fact, Fact::RunClosed { .. });
            lines.push(trail.line(&record)?);
            Ok(())
        })?;
        if !context.globals.json {
            lines.iter().try_for_each(|line| context.write_raw(format!("{line}\n").as_bytes()))?;
        }
    }
    Ok(())
}

/// A build that is not installed has to be put on `PATH` before the commands to explore with will run.
fn path_line() -> String {
    let installed =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join("daicho").is_file());
    let own = env::current_exe().ok().filter(|_| !installed);
    let folder = own.as_deref().and_then(Path::parent).map(|folder| shell::quote(&folder.to_string_lossy()));
    folder.map(|folder| format!("export PATH={folder}:$PATH\n  ")).unwrap_or_default()
}

#[derive(Serialize)]
struct DemoView {
    workspace: String,
    seconds: u64,
    /// What `verify` printed.
    #[serde(skip)]
    verified: String,
}

impl View for DemoView {
    fn text(&self) -> String {
        format!(
            "\nDone in {}. {}\n\nTo explore:\n  cd {}\n  {}{EXPLORE}",
            terminal::count(self.seconds as usize, "second"),
            self.verified,
            shell::quote(&self.workspace),
            path_line()
        )
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    if let Some(prompt) = args.stand_in {
        return Ok(stand_in::play(&prompt)?);
    }
    // The demo's events must not end up in a real team's store.
    if env::var_os(store::VARIABLE).is_some() {
        return Err(Command::new(env::current_exe()?)
            .args(env::args_os().skip(1))
            .env_remove(store::VARIABLE)
            .exec()
            .into());
    }
    let began = Instant::now();
    let demo = DemoWorkspace::new(scratch_folder(context, args.dir.as_deref())?)?;
    let folder = demo.root.display().to_string();
    say(
        context,
        "The four agents of this demo are scripted stand-ins, not models. Each sits in a pane of a private tmux",
    )?;
    say(context, "server and moves only when woken. The commands, the journal and the notifier are the real ones.\n")?;
    demo.make_project()?;
    demo.daicho(&["init"])?;
    demo.daicho(&["up", "--wait", "20"])?;
    demo.daicho(&["run", "new", scene("request").next().unwrap_or_default()])?;
    follow(context, &demo, began)?;
    demo.daicho(&["down"])?;
    for (heading, command) in CLOSING {
        let said = demo.daicho(&command.split(' ').collect::<Vec<_>>())?;
        say(context, &format!("\n{heading}\n$ daicho {command}\n{said}"))?;
    }
    let (verified, seconds) = (demo.daicho(&["verify"])?, began.elapsed().as_secs());
    context.print(&DemoView { workspace: folder, seconds, verified })
}
