//! `plan.md`: YAML that a model wrote, or the Markdown stub of a new run.

use super::{Reading, finding, quoted, result};
use crate::dialects::yaml::{self, Node};
use daicho_journal::{Content, Risk, RunId, TaskId, TaskName};
use daicho_projections::intake::{PersonaClaim, Subtask};
use daicho_projections::review::Plan;
use daicho_projections::work::placement::Placement;
use std::collections::{BTreeMap, BTreeSet};

fn is_stub(text: &str) -> bool {
    let names_subtasks = |line: &str| {
        let line = line.trim_start().to_lowercase();
        line.starts_with("plan:")
            || line.starts_with("subtasks")
            || line.contains("\"subtasks\"")
            || line.starts_with("- id:")
    };
    let is_markdown = text.lines().any(|line| line.starts_with('#') || line.starts_with("<!--"));
    (is_markdown || text.trim().is_empty()) && !text.lines().any(names_subtasks)
}

pub(super) const RISK_KEYS: [&str; 2] = ["risk", "risk_level"];

fn risk(reading: &mut Reading, node: &Node) -> Risk {
    let parse = |word: &str| word.to_lowercase().parse::<Risk>().ok();
    match RISK_KEYS.map(|key| reading.value(Some(node), key, "low, medium or high", parse)) {
        [Some(risk), Some(level)] if risk != level => {
            reading.give_up(finding(node.line, "`risk` and `risk_level` disagree"));
            risk
        }
        [risk, level] => risk.or(level).unwrap_or(Risk::Low),
    }
}

fn subtask(reading: &mut Reading, run: &RunId, node: &Node) -> Option<Subtask> {
    let task = |text: &str| text.trim().parse::<TaskName>().ok().map(|name| TaskId::new(run, &name));
    if node.word(&["id"]).is_none() {
        reading.give_up(finding(node.line, "a subtask has no `id`"));
    }
    let id = reading.value(Some(node), "id", "an id of letters, digits, `_`, `-` and `.`", task)?;
    let mut depends_on = Vec::new();
    let named = node.get("depends_on").map(Node::texts).unwrap_or_default();
    for text in named.iter().flat_map(|text| text.split(',')) {
        match task(text) {
            Some(other) => depends_on.push(other),
            None => reading.give_up(finding(node.line, format!("{} in `depends_on` is not an id", quoted(text)))),
        }
    }
    let placement = Placement {
        wave: reading.count(Some(node), "wave").unwrap_or(1),
        domain: node.word(&["domain"]).map(|name| result::domain(reading, node.line, name)),
        risk: risk(reading, node),
        persona: node.word(&["persona"]).and_then(|name| name.parse().ok()),
    };
    // Only a file in the run's own folder of results is read, so no other path is handed to a worker.
    let file = node.word(&["output_path"]).and_then(|path| path.rsplit_once("results/")?.1.strip_suffix(".md"));
    let file = file.and_then(task).unwrap_or(id.clone());
    let outputs = vec![super::File::Result(run.clone(), file.name().into()).to_string()];
    let content = Content { text: node.first_prose(&["description"]), ..Content::NONE };
    if content.text.is_none() {
        reading.findings.push(finding(node.line, format!("{} has no `description`", id.name())));
    }
    Some(Subtask { id, content, depends_on, outputs, placement })
}

/// Puts each subtask after those it depends on, and in no earlier wave than they are.
fn ordered(reading: &mut Reading, waiting: Vec<(u32, Subtask)>) -> Vec<Subtask> {
    let (mut ids, mut outputs) = (BTreeSet::new(), BTreeSet::new());
    for (line, subtask) in &waiting {
        if !ids.insert(subtask.id.clone()) || !outputs.insert(subtask.outputs.clone()) {
            reading.give_up(finding(*line, format!("{} has the `id` or `output_path` of another", subtask.id.name())));
        }
    }
    let mut dependants = BTreeMap::<TaskId, Vec<usize>>::new();
    for (index, (_, subtask)) in waiting.iter().enumerate() {
        subtask.depends_on.iter().for_each(|id| dependants.entry(id.clone()).or_default().push(index));
    }
    let mut unmet: Vec<usize> = waiting.iter().map(|(_, subtask)| subtask.depends_on.len()).collect();
    let mut ready: BTreeSet<usize> = (0..unmet.len()).filter(|index| unmet[*index] == 0).collect();
    let (mut waiting, mut ordered) = (BTreeMap::from_iter(waiting.into_iter().enumerate()), Vec::new());
    while let Some((_, subtask)) = ready.pop_first().and_then(|index| waiting.remove(&index)) {
        for index in dependants.remove(&subtask.id).unwrap_or_default() {
            if let Some((_, dependant)) = waiting.get_mut(&index) {
                dependant.placement.wave = dependant.placement.wave.max(subtask.placement.wave);
            }
            unmet[index] -= 1;
            ready.extend((unmet[index] == 0).then_some(index));
        }
        ordered.push(subtask);
    }
    let missing =
        waiting.values().find_map(|(line, it)| Some((line, it, it.depends_on.iter().find(|id| !ids.contains(id))?)));
    if let Some((line, subtask, other)) = missing {
        reading.give_up(finding(
            *line,
            format!("{} depends on {}, which is not in the plan", subtask.id.name(), other.name()),
        ));
    } else if let Some((line, subtask)) = waiting.values().next() {
        reading.give_up(finding(*line, format!("the prerequisites of {} make a cycle", subtask.id.name())));
    }
    ordered
}

pub(super) fn read(reading: &mut Reading, run: &RunId, bytes: &[u8]) {
    let text = yaml::text(bytes);
    let Some(root) = (!is_stub(&text)).then(|| reading.mapping(bytes, "plan")).flatten() else { return };
    let Some(list) = root.get("subtasks").filter(|list| list.is_list()) else {
        return reading.give_up(finding(root.line, "a list of `subtasks` is expected here"));
    };
    let found = list.items().iter().filter_map(|node| Some((node.line, subtask(reading, run, node)?))).collect();
    let subtasks = ordered(reading, found);
    if reading.readable {
        let plan = Plan { text, digest: Some(root.digest()), ..Plan::default() };
        reading.propose(root.line, PersonaClaim::Plan { run: run.clone(), plan, subtasks });
    }
}
