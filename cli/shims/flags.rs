//! Flags as BANK's scripts read them: each takes the next argument, whatever that looks like.

use crate::app::error::{CommandError, Result};

pub struct Flags<'a>(Vec<(&'a str, &'a str)>);

pub fn help_if_asked(arguments: &[String], usage: &str) -> Result<()> {
    match arguments.first().map(String::as_str) {
        Some("-h" | "--help") => Err(CommandError::help(format!("{usage}\n"))),
        _ => Ok(()),
    }
}

impl<'a> Flags<'a> {
    /// The flags are those that `usage` names.
    pub fn parse(mut arguments: &'a [String], usage: &str) -> Result<Flags<'a>> {
        let mut flags = Vec::new();
        while let [flag, rest @ ..] = arguments {
            help_if_asked(arguments, usage)?;
            if !flag.starts_with("--") || !usage.split([' ', '\n', '[']).any(|word| word == flag) {
                return Err(CommandError::input("usage", format!("unknown option: {flag}"), usage));
            }
            let [value, rest @ ..] = rest else {
                return Err(CommandError::failed("usage", format!("{flag} needs a value"), ""));
            };
            flags.push((flag.as_str(), value.as_str()));
            arguments = rest;
        }
        Ok(Flags(flags))
    }

    /// An empty value counts as none.
    pub fn all(&self, name: &str) -> Vec<&'a str> {
        self.0.iter().filter(|(flag, value)| *flag == name && !value.is_empty()).map(|(_, value)| *value).collect()
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().rfind(|(flag, _)| *flag == name).map(|(_, value)| *value).filter(|value| !value.is_empty())
    }

    pub fn require(&self, name: &str) -> Result<&'a str> {
        self.get(name)
            .ok_or_else(|| CommandError::input("usage", format!("{name} is required"), "`--help` shows the flags"))
    }
}
