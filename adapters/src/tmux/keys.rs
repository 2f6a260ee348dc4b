//! Typing into a pane. The server itself checks, in the same step, that it is still the pane that was looked at and
//! that it has not gone into copy mode, where a paste arrives but Enter does not.

use super::{Pane, Tmux, TmuxError};

pub(crate) struct Keys<'a> {
    pub tmux: &'a Tmux,
    pub pane: &'a Pane,
}

#[derive(Clone, Copy, Debug)]
enum Key {
    Enter,
    Backspace,
    Escape,
    KillLine,
}

impl Keys<'_> {
    /// The commands that press a key. From tmux 3.7, `send-keys` fails while a read-only client is attached. So line
    /// breaks are pasted, unbracketed, with the key's byte as the separator that tmux writes for each.
    fn press(&self, key: Key, times: usize) -> String {
        let byte = match key {
            Key::Enter => r"\015",
            Key::Backspace => r"\177",
            Key::Escape => r"\033",
            Key::KillLine => r"\025",
        };
        let (buffer, breaks, id) = (format!("daicho-{key:?}-{}", self.pane.pid), r"\n".repeat(times), &self.pane.id);
        format!(r#"set-buffer -b {buffer} "{breaks}" ; paste-buffer -d -b {buffer} -s "{byte}" -t '{id}'"#)
    }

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
        self.guarded(None, |_| format!("{} ; set-option -p -t '{id}' @daicho_mark {mark}", self.press(Key::Enter, 1)))
    }

    pub fn erase(&self, characters: usize) -> Result<(), TmuxError> {
        let id = &self.pane.id;
        self.guarded(None, |_| {
            format!("{} ; set-option -p -t '{id}' @daicho_mark none", self.press(Key::Backspace, characters))
        })
    }

    pub fn escape(&self) -> Result<(), TmuxError> {
        self.guarded(None, |_| self.press(Key::Escape, 1))
    }

    /// Runs a command line in the shell that the pane's program has left it to.
    pub fn run_in_shell(&self, line: &str, mark: &str) -> Result<(), TmuxError> {
        let (id, clear, enter) = (&self.pane.id, self.press(Key::KillLine, 1), self.press(Key::Enter, 1));
        self.guarded(Some(line), |buffer| {
            format!(
                "{clear} ; paste-buffer -p -d -b {buffer} -t '{id}' ; {enter} ; \
                 set-option -p -t '{id}' @daicho_mark {mark}"
            )
        })
    }
}
