//! Reads all four layouts by lines, since their YAML blocks are often invalid, and minds code fences.

use super::marks::{self, after_bullet, after_marker};
use crate::dialects::yaml::{self, Node};

#[derive(Clone, Debug, Default)]
pub struct Playbook {
    pub summary: Option<String>,
    pub done_when: Vec<String>,
    pub reviewed: Option<bool>,
    pub phases: Vec<Phase>,
    /// Lines are counted from 0.
    pub(super) reviewed_line: Option<usize>,
    /// The line that closes the block under `## meta`.
    pub(super) meta_end: Option<usize>,
    /// The line of a fence that is never closed.
    pub open_fence: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Phase {
    pub id: String,
    /// The last one given, in lower case.
    pub status: Option<String>,
    pub executor: Option<String>,
    /// What a phase without subtasks is to achieve.
    pub criteria: Vec<String>,
    pub subtasks: Vec<Subtask>,
    pub line: usize,
    pub(super) status_line: Option<usize>,
    has_boxes: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Subtask {
    pub id: String,
    /// Without ticks and claims of PASS.
    pub text: String,
    /// In the layouts without boxes, whether it or its phase says that it is done.
    pub checked: bool,
    pub executor: Option<String>,
    pub coding: Option<bool>,
    pub(super) has_box: bool,
    pub(super) line: usize,
    pub(super) status_line: Option<usize>,
    status: Option<String>,
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    column: usize,
    text: &'a str,
    /// Inside a fence: whether that holds YAML.
    fenced: Option<bool>,
}

/// `key: value`, also as a list item or with the key in bold.
fn field(text: &str) -> Option<(&str, &str)> {
    let (key, value) = after_bullet(text).unwrap_or(text).split_once([':', '：'])?;
    let value =
        if key.starts_with("**") && !key.ends_with("**") { value.strip_prefix("**").unwrap_or(value) } else { value };
    let key = key.trim().trim_matches('*');
    (!key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).then(|| (key, value.trim()))
}

/// A value without its quotes or its comment.
pub(super) fn scalar(text: &str) -> String {
    let text = text.trim();
    if text.starts_with(['"', '\'']) {
        return yaml::value(text).as_ref().and_then(Node::text).unwrap_or(text).into();
    }
    text.split(" # ").next().unwrap_or(text).trim_end().into()
}

pub(super) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "_-/".contains(c)
}

fn word(value: &str) -> Option<String> {
    let value = scalar(value);
    let word = value.split(|c: char| !is_in_word(c)).find(|word| !word.is_empty())?;
    Some(word.to_lowercase())
}

/// A text without the marks that its author adds on finishing it.
fn unclaimed(text: &str) -> String {
    let text = ["[x] ", "[X] ", "[ ] "].iter().find_map(|tick| text.strip_prefix(tick)).unwrap_or(text);
    let text =
        ["✓ PASS", "✅ PASS", "✔ PASS"].iter().fold(text, |text, claim| text.split(claim).next().unwrap_or(text));
    let text = text.replace(['✓', '✔', '✅', '☑', '\u{fe0f}'], "");
    let claims = ["→ PASS", "→PASS", "-> PASS", "=> PASS", " - PASS", " — PASS", "(PASS", "（PASS", "[PASS", "**PASS"];
    let pieces = text.split('`').scan(0, |next, piece| Some((std::mem::replace(next, *next + piece.len() + 1), piece)));
    let mut outside_code = pieces.step_by(2).filter(|(_, piece)| piece.contains("PASS"));
    let cut = outside_code
        .find_map(|(start, piece)| Some(start + claims.iter().filter_map(|claim| piece.find(claim)).min()?));
    text[..cut.unwrap_or(text.len())].trim().into()
}

/// The lines after `lines[0]` that belong to it.
fn below<'a, 'b>(lines: &'b [Line<'a>]) -> &'b [Line<'a>] {
    let head = lines[0];
    let is_own = |line: &&Line<'_>| {
        line.column > head.column
            || (line.column == head.column && after_bullet(line.text).is_some() && after_bullet(head.text).is_none())
    };
    &lines[1..=lines[1..].iter().take_while(is_own).count()]
}

/// The text of the field on `lines[0]`, which may go on below it.
fn prose(lines: &[Line<'_>], value: &str) -> String {
    let rest = below(lines).iter().map(|line| line.text);
    let is_block = value.is_empty() || (value.starts_with(['|', '>']) && value.len() <= 2);
    if is_block {
        rest.collect::<Vec<_>>().join("\n")
    } else {
        scalar(&[value].into_iter().chain(rest).collect::<Vec<_>>().join(" "))
    }
}

/// The lines of the list under `lines[0]`, which may stand in its key's column, or slip by one.
fn list_lines<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    let head = lines[0];
    let is_own = |line: &Line<'_>| {
        if line.column > head.column || line.fenced != head.fenced || after_marker(head.text).is_some() {
            return line.column > head.column;
        }
        let is_bare =
            line.fenced.is_some() && line.text.contains(char::is_alphanumeric) && !line.text.contains([':', '：']);
        match head.column - line.column {
            0 => after_marker(line.text).is_some() || is_bare,
            slip => slip == 1 && after_marker(line.text).is_some() && field(line.text).is_none(),
        }
    };
    let is_comment =
        |line: &Line<'_>| line.text.starts_with('#') && (line.fenced.is_some() || line.column > head.column);
    lines[1..].iter().copied().filter(|line| !is_comment(line)).take_while(is_own).collect()
}

/// The items of the list field on `lines[0]`. An item that is a mapping is its `criterion`.
fn items(lines: &[Line<'_>], value: &str) -> Vec<String> {
    let own = list_lines(lines);
    if value.starts_with('[') {
        let whole = below(lines).iter().fold(value.to_owned(), |whole, line| whole + "\n  " + line.text);
        if let Some(list) = yaml::value(&whole) {
            return list.texts();
        }
    }
    let inline = Some(value).filter(|value| value.contains(char::is_alphanumeric) && !value.starts_with(['#', '&']));
    let (mut items, mut rest) = (Vec::from_iter(inline.map(|value| unclaimed(&scalar(value)))), own.as_slice());
    while let [first, after @ ..] = rest {
        let text = after_marker(first.text);
        // Only an item with a marker can have a list of its own, and that is indented by two or more.
        let continues = |line: &&Line<'_>| match after_marker(line.text) {
            Some(_) => text.is_some() && line.column > first.column.max(own[0].column) + 1,
            None => line.column > first.column,
        };
        let item;
        (item, rest) = rest.split_at(1 + after.iter().take_while(continues).count());
        let criterion = item.iter().find_map(|line| field(line.text).filter(|(key, _)| *key == "criterion"));
        items.push(unclaimed(
            &criterion.map_or_else(|| prose(item, text.unwrap_or(first.text)), |(_, value)| scalar(value)),
        ));
    }
    items.retain(|text| !text.is_empty());
    items
}

fn heading_id(heading: &str) -> Option<String> {
    let name = heading.split([':', '：']).next()?.trim().trim_matches('*');
    if let Some(number) = name.to_lowercase().strip_prefix("phase").and_then(|rest| rest.split_whitespace().next()) {
        return number.starts_with(|c: char| c.is_ascii_digit()).then(|| format!("p{number}"));
    }
    let id = name.split_whitespace().next()?;
    id.strip_prefix(['p', 'P'])?.starts_with(|c: char| c.is_ascii_digit() || c == '_').then(|| id.to_lowercase())
}

/// `- [x] **p1.1**: text`. Any mark other than a tick leaves it open.
fn checkbox(line: Line<'_>) -> Option<Subtask> {
    let (mark, rest) = marks::boxed(line.text)?;
    let (first, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let (id, text) = match rest.strip_prefix("**") {
        Some(bold) => bold.split_once("**")?,
        None if heading_id(first).is_some() && first.contains('.') && !first.contains([':', '：']) => (first, after),
        // A longer word in brackets is a label or a link.
        None => rest.split_once([':', '：']).filter(|_| mark.chars().count() <= 2)?,
    };
    let checked = mark.strip_prefix(marks::TICKS) == Some("");
    let id = id.trim().trim_end_matches([':', '：']);
    let is_chore = id.strip_prefix("ft").is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
    let is_id = id.contains(|c: char| c == '.' || c.is_ascii_digit())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let text = unclaimed(text.trim_start_matches([':', '：']).trim());
    let subtask = Subtask { id: id.into(), text, checked, has_box: true, line: line.number, ..Subtask::default() };
    (is_id && !is_chore).then_some(subtask)
}

/// Where the reader is within `## phases`.
#[derive(Default)]
struct Place {
    /// A heading that is no phase has ended the one before.
    outside: bool,
    /// The phase has a heading, and has not yet had an `id` in a block.
    awaits_id: bool,
    /// The column of `subtasks:`, and of the current subtask.
    subtasks: Option<usize>,
    subtask: Option<usize>,
}

impl Playbook {
    pub fn read(text: &str) -> Playbook {
        let (mut playbook, mut sections) = (Playbook::default(), Vec::<(String, Vec<Line<'_>>)>::new());
        let mut fence: Option<(&str, bool)> = None;
        for (number, raw) in marks::lines(text).enumerate() {
            let (text, column) = (raw.trim(), marks::column(raw));
            let section = marks::heading(text, "##").filter(|_| column < 2);
            let marker = &text[..text.len()
                - text.trim_start_matches(text.chars().next().filter(|c| "`~".contains(*c)).unwrap_or('`')).len()];
            let info = text[marker.len()..].trim();
            match fence {
                Some((open, _)) if marker.starts_with(open) && info.is_empty() => {
                    let in_meta = sections.last().is_some_and(|(name, _)| name == "meta");
                    (fence, playbook.open_fence, playbook.meta_end) =
                        (None, None, playbook.meta_end.or(in_meta.then_some(number)));
                }
                None if marker.len() >= 3 && !info.contains('`') => {
                    (fence, playbook.open_fence) =
                        (Some((marker, matches!(info, "yaml" | "yml" | "") && column < 2)), Some(number));
                }
                None if section.is_some() => sections.push((section.and_then(word).unwrap_or_default(), Vec::new())),
                _ if text.is_empty() => {}
                _ => sections.last_mut().into_iter().for_each(|(_, lines)| {
                    lines.push(Line { number, column, text, fenced: fence.map(|(_, yaml)| yaml) })
                }),
            }
        }
        for (name, lines) in &sections {
            match name.as_str() {
                "meta" => playbook.read_meta(lines),
                "goal" => playbook.read_goal(lines),
                "phases" => playbook.read_phases(lines),
                _ => {}
            }
        }
        for phase in &mut playbook.phases {
            for subtask in phase.subtasks.iter_mut().filter(|subtask| !subtask.has_box) {
                subtask.checked = matches!(
                    subtask.status.as_ref().or(phase.status.as_ref()).map(String::as_str),
                    Some("done" | "completed" | "pass")
                );
            }
        }
        playbook
    }

    fn read_meta(&mut self, lines: &[Line<'_>]) {
        for line in lines.iter().filter(|line| line.column < 2) {
            if let Some(("reviewed", value)) = field(line.text).filter(|_| self.reviewed_line.is_none()) {
                (self.reviewed, self.reviewed_line) =
                    (word(value).and_then(|word| word.parse().ok()), Some(line.number));
            }
        }
    }

    fn read_goal(&mut self, lines: &[Line<'_>]) {
        let find = |wanted: &str| {
            let values = lines.iter().enumerate().filter_map(|(index, line)| {
                Some((line.column, index, field(line.text).filter(|(key, _)| yaml::same_key(key, wanted))?.1))
            });
            values.min().map(|(_, index, value)| (&lines[index..], value))
        };
        self.summary = self.summary.take().or(find("summary").map(|(lines, value)| unclaimed(&prose(lines, value))));
        if self.done_when.is_empty() {
            self.done_when = find("done_when")
                .or_else(|| find("done_criteria"))
                .map(|(lines, value)| items(lines, value))
                .unwrap_or_default();
        }
    }

    fn read_phases(&mut self, lines: &[Line<'_>]) {
        let (mut place, mut index) = (Place::default(), 0);
        while let Some(&line) = lines.get(index) {
            match (line.fenced, marks::heading(line.text, "###").filter(|_| line.column < 2)) {
                (None, Some(heading)) => {
                    let id = heading_id(heading);
                    place = Place { outside: id.is_none(), awaits_id: id.is_some(), ..Place::default() };
                    self.phases.extend(id.map(|id| Phase { id, line: line.number, ..Phase::default() }));
                }
                // A block inside a phase of boxes is an example, not the phase's own.
                (Some(false), _) => {}
                (Some(true), _) if !place.outside && self.phases.last().is_some_and(|phase| phase.has_boxes) => {}
                _ => index += self.read_phase_line(&mut place, &lines[index..]),
            }
            index += 1;
        }
    }

    /// Returns how many of the following lines it has used up.
    fn read_phase_line(&mut self, place: &mut Place, lines: &[Line<'_>]) -> usize {
        let line = lines[0];
        place.subtask.take_if(|column| line.column <= *column);
        place
            .subtasks
            .take_if(|column| line.column < *column || (line.column == *column && after_bullet(line.text).is_none()));
        let boxed = checkbox(line).filter(|_| line.fenced.is_none());
        let (key, value) = field(line.text).filter(|_| boxed.is_none()).unwrap_or_default();
        let is_id = key == "id" && line.fenced.is_some();
        if is_id && place.subtasks.is_none() {
            let id = scalar(value);
            match self.phases.last_mut().filter(|_| std::mem::take(&mut place.awaits_id)) {
                Some(phase) => phase.id = id,
                None => self.phases.push(Phase { id, line: line.number, ..Phase::default() }),
            }
            place.outside = false;
            return 0;
        }
        let Some(phase) = self.phases.last_mut().filter(|_| !place.outside) else { return 0 };
        if let Some(subtask) =
            boxed.or_else(|| is_id.then(|| Subtask { id: scalar(value), line: line.number, ..Subtask::default() }))
        {
            phase.has_boxes |= subtask.has_box;
            phase.subtasks.push(subtask);
            place.subtask = Some(line.column);
            return 0;
        }
        match (key, phase.subtasks.last_mut().filter(|_| place.subtask.is_some())) {
            ("executor", Some(subtask)) => subtask.executor = word(value),
            ("coding", Some(subtask)) => subtask.coding = word(value).and_then(|word| word.parse().ok()),
            ("status", Some(subtask)) => (subtask.status, subtask.status_line) = (word(value), Some(line.number)),
            ("criterion", Some(subtask)) => subtask.text = unclaimed(&prose(lines, value)),
            ("status", None) => (phase.status, phase.status_line) = (word(value), Some(line.number)),
            ("executor", None) => phase.executor = word(value),
            ("done_criteria", None) => phase.criteria = items(lines, value),
            ("subtasks", None) => {
                place.subtasks = Some(line.column);
                return 0;
            }
            // A wrapper around the list of phases, or text that is no field.
            ("phases" | "", _) => return 0,
            _ => {}
        }
        // Whatever stands below any other field, such as a script or the author's validations, is not the playbook's own.
        let is_item = line.fenced.is_some() && after_bullet(line.text).is_some();
        below(lines)
            .iter()
            .take_while(|next| {
                !is_item
                    && next.fenced == line.fenced
                    && (next.fenced.is_some() || value.starts_with(['|', '>']) || checkbox(**next).is_none())
            })
            .count()
    }
}

#[cfg(test)]
mod tests {
    use super::Playbook;

    fn phases(body: &str) -> String {
        let playbook = Playbook::read(&format!("# T\n\n## phases\n\n{body}\n## final_tasks\n- [ ] **ft1**: chore\n"));
        let subtask = |it: &super::Subtask| format!("{}{}", it.id, if it.checked { "+" } else { "-" });
        let phase = |it: &super::Phase| {
            format!(
                "{}={}[{}]",
                it.id,
                it.status.as_deref().unwrap_or(""),
                it.subtasks.iter().map(subtask).collect::<Vec<_>>().join(" ")
            )
        };
        playbook.phases.iter().map(phase).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn all_four_layouts_are_read() {
        let boxes = "### p1: A\n**status**: pending\n#### subtasks\n- [x] **p1.1**: a ✓\n  - test_command: |\n      status: broken\n      - [ ] **p8.1**: no\n- [ ] **p1.2-1**: b\n\n```md\n## notes\n### p9: no\n- [ ] **p9.1**: no\n```\n**status**: done\n### p_final: Z\n- [X] **pf.1**: c\n";
        assert_eq!(phases(boxes), "p1=done[p1.1+ p1.2-1-] p_final=[pf.1+]");
        let list = "```yaml\n- id: p0\n  name: a: b\n  subtasks:\n    - id: p0.1\n      criterion: \"x\"\n  status: done\n- id: p1\n  evidence:\n    - id: no\n  status: pending\n```";
        assert_eq!(phases(list), "p0=done[p0.1+] p1=pending[]");
        let headed = "### p0: A\n```yaml\n- id: p0\n  subtasks:\n  - id: p0.1\n  status: in_progress # now\n```\n### p1: B\n```yaml\nid: p1\nstatus: completed\n```";
        assert_eq!(phases(headed), "p0=in_progress[p0.1-] p1=completed[]");
        assert_eq!(
            phases("### Phase 1: A\n```yaml\nsummary: s\ndone_criteria:\n  - c\nstatus: done\n```"),
            "p1=done[]"
        );
    }

    #[test]
    fn an_item_is_read_however_it_is_marked() {
        let starts = [
            "  -\u{3000}",
            "  -\u{a0}",
            "  -\t",
            "  -",
            "  * ",
            "  ・",
            "  2. ",
            "  ２）",
            "   - ",
            " - ",
            "- ",
            "  ",
            "",
            "\u{3000}- ",
            "\u{a0}\u{a0}- ",
            "\t- ",
        ];
        for start in starts {
            // Below a first item in the key's column, the others would be its own list.
            for odd in usize::from(start == "- ")..3 {
                let item = |index: usize| format!("{}item {index}\n", if index == odd { start } else { "  - " });
                let text = format!(
                    "##\u{3000}goal\n```yaml\ndone_when\u{a0}：\n{}{}{}other:\n  - no\n```\n- no\n",
                    item(0),
                    item(1),
                    item(2)
                );
                assert_eq!(Playbook::read(&text).done_when, ["item 0", "item 1", "item 2"], "{text}");
            }
        }
        let text = "## goal\n```yaml\ndone_when:\n  - one\n    goes on\n  - two\n    - part\n  1.5 s at most\n```\n";
        assert_eq!(Playbook::read(&text.replace('\n', "\r")).done_when, ["one goes on", "two - part", "1.5 s at most"]);
    }

    #[test]
    fn a_box_without_a_tick_is_an_open_subtask() {
        for start in
            ["- [-]", "- [~]", "- []", "- [WIP]", "-\u{3000}[\u{3000}]", "・［ ］", "2. [ ]", "[ ]", "+ [\u{a0}]"]
        {
            let body = format!(
                "###\u{3000}p1: A\n- [ｘ] **p1.1**: a\n{start} **p1.2**: b\n{start} p1.3 c\n\n**status**:\u{3000}done\n"
            );
            assert_eq!(phases(&body), "p1=done[p1.1+ p1.2- p1.3-]", "{start}");
        }
    }

    #[test]
    fn the_goal_is_read_even_where_its_block_is_not_yaml() {
        let goal = "summary: |\n  Two\n  lines\ndone_when:\n  - plain: with a colon ✓\n  - \"quoted \\\"x\\\"\"\n  - criterion: mapped\n    in: [a]\n  - `a - PASS` runs → PASS\nnon_goals:\n  - other\n";
        let playbook = Playbook::read(
            &format!("## goal\n```yaml\n{goal}```\n## meta\n```yaml\nreviewed: false  # later\n```\n")
                .replace('\n', "\r\n"),
        );
        assert_eq!(playbook.done_when, ["plain: with a colon", "quoted \"x\"", "mapped", "`a - PASS` runs"]);
        assert_eq!((playbook.summary.as_deref(), playbook.reviewed), (Some("Two\nlines"), Some(false)));
    }
}
