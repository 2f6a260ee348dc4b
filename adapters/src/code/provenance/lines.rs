//! Which commit wrote a line, and which of the landings in that commit.

use super::Repository;
use crate::Result;
use daicho_journal::GitId;
use daicho_replay::Landed;

/// A line as the commit that wrote it has it.
pub struct Line {
    /// `None` for an edit that is not committed.
    pub commit: Option<GitId>,
    /// From the repository's top.
    path: String,
    number: u32,
}

/// git writes a name with a quote, a backslash or a control character as a C string.
fn unquote(name: &str) -> String {
    serde_json::from_str(name).ok().filter(|_| name.starts_with('"')).unwrap_or(name.to_owned())
}

/// The number that a line had before a diff without context. `None` if the diff wrote it.
fn number_before(diff: &str, number: u32) -> Option<u32> {
    let span = |text: &str| -> Option<(u32, u32)> {
        let (start, length) = text.split_once(',').unwrap_or((text, "1"));
        start.parse().ok().zip(length.parse().ok())
    };
    let hunk = |line: &str| {
        let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
        span(old).zip(span(new))
    };
    let mut before = number;
    for ((_, removed), (start, added)) in diff.lines().filter_map(hunk) {
        if (start..start + added).contains(&number) {
            return None;
        }
        if start < number {
            before = (before + removed).saturating_sub(added);
        }
    }
    Some(before)
}

impl Repository {
    /// At a commit, or as checked out. `None` if there is no such line.
    pub fn blame(&self, path: &str, number: u32, at: Option<&GitId>) -> Result<Option<Line>> {
        let range = format!("-L{number},{number}");
        let command = ["blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file", &range].into_iter();
        let command: Vec<&str> = command.chain(at.map(GitId::as_str)).chain(["--", path]).collect();
        let line = |printed: String| {
            let mut words = printed.split(' ');
            let (commit, number) = (words.next()?, words.next()?.parse().ok()?);
            let path = unquote(printed.lines().find_map(|line| line.strip_prefix("filename "))?);
            Some(Line { commit: commit.parse().ok().filter(|_| commit.contains(|digit| digit != '0')), path, number })
        };
        Ok(self.here.ask(&command)?.and_then(line))
    }

    /// The same on the branch with the latest landing that has such a line, with that branch's name.
    pub fn blame_on_branches<'a>(
        &self,
        landings: &'a [Landed],
        path: &str,
        number: u32,
    ) -> Result<Option<(&'a str, Line)>> {
        let mut seen = std::collections::BTreeSet::new();
        for landed in landings.iter().rev().filter(|landed| seen.insert(&landed.branch)) {
            let tip = self.top.branch_tip(&landed.branch)?.unwrap_or(landed.commit.clone());
            if let Some(line) = self.blame(path, number, Some(&tip))? {
                return Ok(Some((&landed.branch, line)));
            }
        }
        Ok(None)
    }

    /// Where a line of the tree `to` is in the tree `from`. `None` if it is new.
    fn trace(&self, from: &GitId, to: &GitId, (path, number): (String, u32)) -> Result<Option<(String, u32)>> {
        let Some(file) = self.top.changed_files(from, to)?.into_iter().find(|file| file.path == path) else {
            return Ok(Some((path, number)));
        };
        let earlier = file.renamed_from.unwrap_or(file.path);
        let blobs = self.top.resolve(&format!("{from}:{earlier}"))?.zip(self.top.resolve(&format!("{to}:{path}"))?);
        let Some((old, new)) = blobs else { return Ok(None) };
        let command =
            ["diff", "-U0", "--inter-hunk-context=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv"];
        let diff = self.top.run(&[&command[..], &[old.as_str(), new.as_str()]].concat())?;
        Ok(number_before(&diff, number).map(|number| (earlier, number)))
    }

    /// Of the landings that the line's commit holds, the one that wrote it. Their commits may be gone.
    pub fn writer<'a>(&self, line: &Line, series: &[&'a Landed]) -> Result<Option<&'a Landed>> {
        let ([_, .., last], Some(commit)) = (series, &line.commit) else { return Ok(series.first().copied()) };
        let mut place = self.trace(&last.tree, commit, (line.path.clone(), line.number))?;
        for landed in series.iter().rev() {
            let Some(after) = place else { break };
            place = self.trace(&landed.parent_tree, &landed.tree, after)?;
            if place.is_none() {
                return Ok(Some(landed));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::number_before;

    #[test]
    fn a_line_is_followed_through_what_was_added_and_removed_above_it() {
        let diff = "@@ -0,0 +1,2 @@\n+a\n+b\n@@ -3,2 +4,0 @@ x\n-c\n-d\n@@ -7 +7 @@\n-e\n+f\n";
        let before = [None, None, Some(1), Some(2), Some(5), Some(6), None, Some(8)];
        assert_eq!(Vec::from_iter((1..=8).map(|number| number_before(diff, number))), before);
    }
}
