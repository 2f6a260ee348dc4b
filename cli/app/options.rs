//! What every request has, whichever command it is.

use std::path::PathBuf;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Options of every command", about = None, long_about = None)]
pub struct Globals {
    /// Start looking for the workspace in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Who is acting [default: this tmux pane's agent, DAICHO_AGENT, then AGENT_ROLE]
    #[arg(long = "as", global = true, value_name = "AGENT")]
    pub actor: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// An idempotency key: repeating the command with it appends nothing
    #[arg(long, global = true, value_name = "K")]
    pub key: Option<String>,
}

#[derive(Clone, Default)]
pub struct Spelling {
    /// Such as `task assign`.
    pub name: String,
    pub arguments: Vec<u8>,
    /// The values among them that could be ids.
    pub words: Vec<String>,
    /// Whether `--` was given, after which a text may look like an option.
    pub escaped: bool,
}
