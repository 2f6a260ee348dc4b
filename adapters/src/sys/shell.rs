//! Shells: quoting for a POSIX one, and knowing any by its name.

/// A command line that the shell splits into exactly these words, expanding nothing.
pub fn join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let words: Vec<S> = words.into_iter().collect();
    // With NUL allowed, quoting cannot fail.
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(S::as_ref)).unwrap_or_default()
}

pub fn quote(word: &str) -> String {
    join([word])
}

const SHELLS: &[&str] =
    &["sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "mksh", "csh", "tcsh", "nu", "pwsh", "xonsh", "elvish"];

pub(crate) fn is_shell(command: &str) -> bool {
    SHELLS.contains(&command.rsplit('/').next().unwrap_or_default().trim_start_matches('-'))
}
