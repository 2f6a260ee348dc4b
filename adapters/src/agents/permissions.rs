//! The permission flags in a CLI's command line.

use super::CliProfile;
use serde::Deserialize;

/// Written as `--yolo`, as `-s|--sandbox VALUE`, or as `--deny VALUE...` if it takes a list or may be repeated.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct PermissionFlag {
    names: Vec<String>,
    most_values: usize,
}

impl TryFrom<String> for PermissionFlag {
    type Error = String;

    fn try_from(text: String) -> Result<PermissionFlag, String> {
        let (names, most_values) = match text.trim().split_once(' ') {
            None => (text.trim(), 0),
            Some((names, value)) => (names, if value.ends_with("...") { usize::MAX } else { 1 }),
        };
        if !names.split('|').all(|name| name.len() > 1 && name.starts_with('-')) {
            return Err(format!("{text:?} is not a flag, such as `--yolo` or `-s|--sandbox VALUE`"));
        }
        Ok(PermissionFlag { names: names.split('|').map(String::from).collect(), most_values })
    }
}

/// A flag as a command line has it.
struct Given<'a> {
    flag: &'a PermissionFlag,
    values: Vec<&'a str>,
    words: &'a [String],
}

impl Given<'_> {
    fn is(&self, other: &Given<'_>) -> bool {
        self.flag.names == other.flag.names && self.values == other.values
    }

    /// Most programs refuse a second value for a flag that takes one.
    fn repeats(&self, other: &Given<'_>) -> bool {
        self.is(other) || (self.flag.names == other.flag.names && self.flag.most_values == 1)
    }
}

impl CliProfile {
    fn given<'a>(&'a self, arguments: &'a [String]) -> Vec<Given<'a>> {
        let options = arguments.split(|word| word == "--").next().unwrap_or_default();
        let at = |(start, word): (usize, &'a String)| {
            let (name, joined) =
                word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            let flag = self.permission_flags.iter().find(|flag| flag.names.iter().any(|known| known == name))?;
            let following = options[start + 1..].iter().take(if joined.is_some() { 0 } else { flag.most_values });
            let following = Vec::from_iter(following.map(String::as_str).take_while(|word| !word.starts_with('-')));
            let words = &options[start..=start + following.len()];
            let values: Vec<&str> = joined.into_iter().chain(following).collect();
            // A relaunch is typed into a shell, where a control character would be a key.
            let is_whole = values.is_empty() == (flag.most_values == 0) && !values.concat().contains(char::is_control);
            is_whole.then_some(Given { flag, values, words })
        };
        options.iter().enumerate().filter_map(at).collect()
    }

    /// The permission flags among `arguments`, with their values, but for those that `others` have already.
    pub(super) fn flags_beside(&self, arguments: &[String], others: &[String]) -> Vec<String> {
        let others = self.given(others);
        let new = self.given(arguments).into_iter().filter(|flag| !others.iter().any(|other| flag.repeats(other)));
        new.flat_map(|flag| flag.words.to_vec()).collect()
    }

    /// Whether it skips every permission check with these arguments.
    pub(super) fn is_unattended_with(&self, arguments: &[String]) -> bool {
        let given = self.given(arguments);
        let sets = self.unattended_flags.iter().map(|set| set.split_whitespace().map(String::from).collect());
        sets.chain([self.unattended_args.clone()]).any(|set: Vec<String>| {
            let set = self.given(&set);
            !set.is_empty() && set.iter().all(|flag| given.iter().any(|other| flag.is(other)))
        })
    }
}
