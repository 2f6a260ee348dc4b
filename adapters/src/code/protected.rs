//! Which changed paths need the operator's approval.

use super::Code;
use crate::git::ChangedFile;
use daicho_projections::code::settings::CodeSettings;
use glob::Pattern;
use std::path::Path;

const INTERPRETERS: [&str; 9] = ["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl", "."];

/// The files that a line of shell runs by name, as `./check.sh` and `sh ci/run` do.
fn scripts(line: &str) -> Vec<String> {
    let script = |command: &str| {
        let mut words = shlex::split(command)?.into_iter().filter(|word| !word.contains('='));
        let program = words.next()?;
        let is_interpreter = INTERPRETERS.contains(&program.as_str());
        let named = if is_interpreter {
            words.find(|word| !word.starts_with('-') || word == "-m" || word == "-c")?
        } else {
            program
        };
        (!named.starts_with(['/', '-']) && (is_interpreter || named.contains('/')))
            .then(|| named.trim_start_matches("./").to_owned())
    };
    line.split([';', '&', '|', '\n']).filter_map(script).collect()
}

fn patterns(settings: &CodeSettings) -> Vec<Pattern> {
    let run = || {
        settings
            .checks
            .values()
            .chain(&settings.setup)
            .flat_map(|line| scripts(line))
            .map(|path| Pattern::escape(&path))
            .collect()
    };
    let given = settings.protected.clone().unwrap_or_else(run);
    given.iter().filter_map(|text| Pattern::new(text.trim_start_matches("./").trim_matches('/')).ok()).collect()
}

impl Code<'_> {
    /// A pattern counts from the workspace's folder, and one that names a folder covers all in it.
    pub(super) fn protected_among(&self, files: &[ChangedFile]) -> Vec<String> {
        let patterns = patterns(&self.settings);
        let is_protected = |path: &&String| {
            let inside = Path::new(path).strip_prefix(&self.prefix);
            inside.is_ok_and(|inside| {
                inside.ancestors().any(|part| patterns.iter().any(|pattern| pattern.matches_path(part)))
            })
        };
        files
            .iter()
            .flat_map(|file| file.renamed_from.iter().chain([&file.path]))
            .filter(is_protected)
            .cloned()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::scripts;

    #[test]
    fn the_scripts_of_a_command_are_those_that_it_runs() {
        assert_eq!(scripts("A=1 ./check.sh tests && sh -e 'ci/my run' | tee log"), ["check.sh", "ci/my run"]);
        assert_eq!(scripts("python3 -m pytest tests/a.py; /bin/true; make test; sh -c x"), [""; 0]);
    }
}
