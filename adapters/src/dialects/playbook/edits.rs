//! The changes that a verdict makes to a playbook. Every other byte stays.

use super::Playbook;
use super::marks::{self, TICKS};
use super::read::is_in_word;

fn lines(text: &str) -> Vec<String> {
    marks::lines(text).map(String::from).collect()
}

/// A `key: value` line with another first word in its value.
fn with_value(line: &str, value: &str) -> String {
    let Some((key, rest)) = line.find([':', '：']).map(|at| line.split_at(at)) else { return line.into() };
    let own = rest.find(['#', '\r', '\n']).unwrap_or(rest.len());
    match rest[..own].find(is_in_word) {
        Some(start) => {
            let end = rest[start..].find(|c: char| !is_in_word(c)).map_or(rest.len(), |end| start + end);
            format!("{key}{}{value}{}", &rest[..start], &rest[end..])
        }
        None => format!("{key}: {value}{}{}", if rest[own..].starts_with('#') { " " } else { "" }, &rest[own..]),
    }
}

impl Playbook {
    /// `text` with `reviewed: true`; none if it has no `## meta` block to say so in.
    pub fn marked_reviewed(&self, text: &str) -> Option<String> {
        let mut lines = lines(text);
        match self.reviewed_line {
            Some(line) => lines[line] = with_value(lines.get(line)?, "true"),
            None => lines.insert(
                self.meta_end?,
                format!("reviewed: true{}", ["\r\n", "\n", "\r"].into_iter().find(|end| text.contains(end))?),
            ),
        }
        Some(lines.concat())
    }

    /// `text` with these subtasks unticked, and no longer `reviewed`. Where there are no boxes, their phase is in progress again.
    pub fn reopened(&self, text: &str, ids: &[String]) -> String {
        let mut lines = lines(text);
        if let Some(line) = self.reviewed_line.filter(|_| self.reviewed == Some(true)) {
            lines[line] = with_value(&lines[line], "false");
        }
        for phase in &self.phases {
            let named: Vec<_> = phase.subtasks.iter().filter(|subtask| ids.contains(&subtask.id)).collect();
            for subtask in named.iter().filter(|subtask| subtask.has_box && subtask.checked) {
                // No letter stands before the box.
                lines[subtask.line] = lines[subtask.line].replacen(TICKS, " ", 1);
            }
            let whole = ids.contains(&phase.id) || named.iter().any(|subtask| !subtask.has_box);
            let own = named.iter().filter(|subtask| !subtask.has_box).filter_map(|subtask| subtask.status_line);
            own.chain(phase.status_line.filter(|_| whole))
                .for_each(|line| lines[line] = with_value(&lines[line], "in_progress"));
        }
        lines.concat()
    }
}

#[cfg(test)]
mod tests {
    use super::Playbook;

    #[test]
    fn a_fail_unticks_a_box_of_any_width_and_ends_reviewed() {
        let text = |reviewed: &str, mark: &str| {
            format!("## meta\n```yaml\nreviewed: {reviewed} # x\n```\n## phases\n### p1: A\n・［{mark}］ **p1.1**: x\n")
        };
        let before = text("true", "ｘ");
        assert_eq!(Playbook::read(&before).reopened(&before, &["p1.1".into()]), text("false", " "));
    }

    #[test]
    fn only_the_value_of_reviewed_changes() {
        for (before, after) in [
            ("reviewed: false  # later\r\n", "reviewed: true  # later\r\n"),
            ("reviewed: not-yet\n", "reviewed: true\n"),
            ("reviewed:\n", "reviewed: true\n"),
            ("a: b\n", "a: b\nreviewed: true\n"),
        ] {
            let text = |meta: &str| format!("# T\n## meta\n```yaml\n{meta}```\nreviewed is a word");
            assert_eq!(Playbook::read(&text(before)).marked_reviewed(&text(before)), Some(text(after)));
        }
    }
}
