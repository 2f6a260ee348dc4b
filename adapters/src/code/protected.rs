//! Which changed paths need the operator's approval.

use super::Code;
use crate::git::ChangedFile;
use daicho_projections::code::settings::CodeSettings;
use glob::Pattern;
use std::path::Path;

const INTERPRETERS: [&str; 9] = ["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl", "."];

/// The programs that run a script without naming it, each with the names that it looks for.
const RUNNERS: [(&str, &[&str]); 2] =
    [("make", &["GNUmakefile", "makefile", "Makefile"]), ("just", &["justfile", "Justfile", ".justfile"])];

/// The files that a line of shell runs, as `./check.sh`, `sh ci/run` and `make test` do.
fn scripts(line: &str) -> Vec<String> {
    let script = |command: &str| {
        let mut words = shlex::split(command)?.into_iter().filter(|word| !word.contains('='));
        let program = words.next()?;
        if let Some((_, names)) = RUNNERS.iter().find(|(runner, _)| *runner == program) {
            let words = Vec::from_iter(words);
            let option = |flag: &str| words.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1].as_str());
            let folder = option("-C").map(|folder| format!("{}/", folder.trim_end_matches('/'))).unwrap_or_default();
            let names = option("-f").map_or(names.to_vec(), |file| vec![file]);
            return Some(names.iter().map(|name| format!("{folder}{name}")).collect());
        }
        let is_interpreter = INTERPRETERS.contains(&program.as_str());
        let named = if is_interpreter {
            words.find(|word| !word.starts_with('-') || word == "-m" || word == "-c")?
        } else {
            program
        };
        (!named.starts_with(['/', '-']) && (is_interpreter || named.contains('/')))
            .then(|| vec![named.trim_start_matches("./").to_owned()])
    };
    line.split([';', '&', '|', '\n']).filter_map(script).flatten().collect()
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
        assert_eq!(scripts("python3 -m pytest tests/a.py; /bin/true; sh -c x"), [""; 0]);
        assert_eq!(scripts("make test; make -C ci/ -f lint.mk"), ["GNUmakefile", "makefile", "Makefile", "ci/lint.mk"]);
    }
}
