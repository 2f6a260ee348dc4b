//! Typing into a pane. The server itself checks, in the same step, that it is still the pane that was looked at and
//! that it has not gone into copy mode, where a paste arrives but Enter does not.

use super::{Pane, Tmux, TmuxError};

pub(crate) struct Keys<'a> {
    pub tmux: &'a Tmux,
    pub pane: &'a Pane,
}

impl Keys<'_> {
    /// `action` is tmux syntax, and holds nothing but ids, numbers and key names.
    fn guarded(&self, text: Option<&str>, action: impl FnOnce(&str) -> String) -> Result<(), TmuxError> {
        let Pane { id, pid, .. } = self.pane;
        let buffer = format!("daicho-{}-{pid}", std::process::id());
        let unchanged = format!("#{{==:#{{pane_pid}} #{{pane_in_mode}} #{{pane_dead}},{pid} 0 0}}");
        let tidy = if text.is_some() { format!("delete-buffer -b {buffer} ; ") } else { String::new() };
        let check =
            ["if-shell", "-F", "-t", id, &unchanged, &action(&buffer), &format!("{tidy}display-message -p changed")];
        let answer = match text {
            // On standard input, no text can be taken for an option or a key name.
            Some(text) => self.tmux.feed(&[&["load-buffer", "-b", &buffer, "-"], &check], text)?,
            None => self.tmux.run(&[&check])?,
        };
        if answer.is_empty() {
            Ok(())
        } else {
            Err(TmuxError::Refused(format!("pane {id} changed just before the keys")))
        }
    }

    /// A bracketed paste, which no dialog takes for a choice.
    pub fn paste(&self, text: &str) -> Result<(), TmuxError> {
        self.guarded(Some(text), |buffer| format!("paste-buffer -p -d -b {buffer} -t '{}'", self.pane.id))
    }

    pub fn enter(&self, mark: &str) -> Result<(), TmuxError> {
        let id = &self.pane.id;
        self.guarded(None, |_| format!("send-keys -t '{id}' Enter ; set-option -p -t '{id}' @daicho_mark {mark}"))
    }

    pub fn erase(&self, characters: usize) -> Result<(), TmuxError> {
        let id = &self.pane.id;
        self.guarded(None, |_| {
            format!("send-keys -N {characters} -t '{id}' BSpace ; set-option -p -t '{id}' @daicho_mark none")
        })
    }

    pub fn escape(&self) -> Result<(), TmuxError> {
        self.guarded(None, |_| format!("send-keys -t '{}' Escape", self.pane.id))
    }

    /// Runs a command line in the shell that the pane's program has left it to.
    pub fn run_in_shell(&self, line: &str, mark: &str) -> Result<(), TmuxError> {
        let id = &self.pane.id;
        self.guarded(Some(line), |buffer| {
            format!(
                "send-keys -t '{id}' C-u ; paste-buffer -p -d -b {buffer} -t '{id}' ; send-keys -t '{id}' Enter ; \
                 set-option -p -t '{id}' @daicho_mark {mark}"
            )
        })
    }
}
