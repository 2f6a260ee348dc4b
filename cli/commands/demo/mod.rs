//! `demo`: scripted stand-ins take one request from plan to close, in a scratch folder and a private tmux server.

mod stand_in;

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::output::colour::Styler;
use crate::output::terminal;
use crate::output::trail::Trail;
use daicho_adapters::Workspace;
use daicho_adapters::tmux::Tmux;
use daicho_adapters::workspace::{config, store};
use daicho_journal::{Fact, Seq};
use daicho_replay::Query;
use serde_json::json;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

const PATIENCE: Duration = Duration::from_secs(55);
const FITNESS: [(&str, &str); 3] = [
    ("The workers' personas learn from the run.", "run evolve cmd_001"),
    ("Their fitness, recomputed from the events alone:", "replay"),
    ("What if the reviewer's verdicts counted, in place of the workers' own grades?", "replay --quality reviewed"),
];
const EXPLORE: &str = "\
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
        let stage = DemoWorkspace { root, tmux: Tmux { socket: Some(private.path().join("tmux")) }, private };
        // If the demo is killed, this pane takes the server down, and the notifier goes with it.
        let watch = format!("while kill -0 {}; do sleep 1; done; tmux kill-server", std::process::id());
        stage
            .tmux
            .run(&[&["-f", "/dev/null", "new-session", "-d", "-s", "watch", "sh", "-c", &watch]])
            .map_err(daicho_adapters::Error::from)?;
        Ok(stage)
    }

    /// Runs a real command, as the operator would, on the private server.
    fn daicho(&self, arguments: &[&str]) -> Result<String> {
        let private = self.private.path();
        let mut command = Command::new(private.join("daicho"));
        command.args(arguments).current_dir(&self.root).stdin(Stdio::null());
        command.env_remove("DAICHO_AGENT").env_remove("AGENT_ROLE").env_remove("TMUX_PANE");
        command.env("TMUX", format!("{},0,0", private.join("tmux").display()));
        let output =
            command.env("PATH", format!("{}:{}", private.display(), env::var("PATH").unwrap_or_default())).output()?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
        if output.status.success() {
            Ok(said)
        } else {
            Err(self.failure(format!("`daicho {}` failed:\n{said}", arguments.join(" "))))
        }
    }

    fn failure(&self, message: String) -> CommandError {
        CommandError::failed("demo", message, format!("see `daicho -C {} log`", self.root.display()))
    }
}

impl Drop for DemoWorkspace {
    fn drop(&mut self) {
        let _ = self.daicho(&["down"]);
        let _ = self.tmux.run(&[&["kill-server"]]);
    }
}

fn scratch_folder(context: &Context<'_>, wish: Option<&Path>) -> Result<PathBuf> {
    let Some(wish) = wish else { return Ok(tempfile::Builder::new().prefix("daicho-demo-").tempdir()?.keep()) };
    let folder = context.start().join(wish);
    fs::create_dir_all(&folder)?;
    // In a linked git worktree, the journal would be the main checkout's.
    if fs::read_dir(&folder)?.next().is_some() || Workspace::home(&folder)? != folder.canonicalize()? {
        let message = format!("{} is not empty, or is in a linked git worktree", folder.display());
        return Err(CommandError::input("bad_folder", message, "name a new folder, or leave out `--dir`"));
    }
    Ok(folder.canonicalize()?)
}

fn say(context: &mut Context<'_>, text: &str) -> Result<()> {
    if context.globals.json { Ok(()) } else { context.reply(text, json!(null)) }
}

/// Prints events as they are appended, until the run is closed.
fn follow(context: &mut Context<'_>, stage: &DemoWorkspace, began: Instant) -> Result<()> {
    let workspace = Workspace::open(&stage.root, data::PHRASES)?;
    let (mut head, mut closed) = (Seq::default(), false);
    let mut trail = Trail::new(&workspace.team()?, head, Styler::for_stdout());
    while !closed {
        if began.elapsed() > PATIENCE {
            return Err(stage.failure(format!("the stand-ins got stuck:\n{}", stage.daicho(&["pane", "list"])?)));
        }
        std::thread::sleep(Duration::from_millis(50));
        let mut lines = Vec::new();
        head = workspace.engine.search(&Query { after: Some(head), ..Query::default() }, |record| {
            closed |= matches!(record.event()?.fact, Fact::RunClosed { .. });
            lines.push(trail.line(&record)?);
            Ok(())
        })?;
        if !context.globals.json {
            lines.iter().try_for_each(|line| context.reply_painted(line, json!(null)))?;
        }
    }
    Ok(())
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or(word.into(), String::from)
}

/// A build that is not installed has to be put on `PATH` before the commands to explore with will run.
fn path_line() -> String {
    let installed =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join("daicho").is_file());
    let own = env::current_exe().ok().filter(|_| !installed);
    let folder = own.as_deref().and_then(Path::parent).map(|folder| quoted(&folder.to_string_lossy()));
    folder.map(|folder| format!("export PATH={folder}:$PATH\n  ")).unwrap_or_default()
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
    let stage = DemoWorkspace::new(scratch_folder(context, args.dir.as_deref())?)?;
    let folder = stage.root.display().to_string();
    say(
        context,
        "The four agents of this demo are scripted stand-ins, not models. Each sits in a pane of a private tmux",
    )?;
    say(context, "server and moves only when woken. The commands, the journal and the notifier are the real ones.\n")?;
    fs::write(stage.root.join(config::FILE), data::DEMO_TEAM)?;
    stage.daicho(&["init"])?;
    stage.daicho(&["up", "--wait", "20"])?;
    stage.daicho(&["run", "new", scene("request").next().unwrap_or_default()])?;
    follow(context, &stage, began)?;
    stage.daicho(&["down"])?;
    for (heading, command) in FITNESS {
        let said = stage.daicho(&command.split(' ').collect::<Vec<_>>())?;
        say(context, &format!("\n{heading}\n$ daicho {command}\n{said}"))?;
    }
    let (verified, seconds) = (stage.daicho(&["verify"])?, began.elapsed().as_secs());
    let text = format!(
        "\nDone in {}. {verified}\n\nTo explore:\n  cd {}\n  {}{EXPLORE}",
        terminal::count(seconds as usize, "second"),
        quoted(&folder),
        path_line()
    );
    context.reply(&text, json!({"workspace": folder, "seconds": seconds}))
}
