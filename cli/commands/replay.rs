//! `replay` and `persona explain`: fitness recomputed from the events.

use super::personas::fitness_text;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::output::terminal::{self, brief, count, indent, table};
use crate::output::times;
use daicho_adapters::sync::Scope;
use daicho_journal::{Decimal, Evolution, Grader, Scoring, Terms};
use daicho_projections::personas::choice::UNTRIED;
use daicho_projections::personas::fitness::{self, Score};
use daicho_projections::personas::hindsight::{Reassignment, Standing};
use daicho_projections::personas::{self, settings};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// How many reassignments are named in text. JSON has them all.
const NAMED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// As it was at an event or a time
    #[arg(long, value_name = "SEQ|TIME")]
    at: Option<String>,
    /// The weights of quality, completion, efficiency and growth [default: as recorded]
    #[arg(long, value_name = "Q,C,E,G", allow_hyphen_values = true, value_parser = weights)]
    weights: Option<Terms<Decimal>>,
    /// How many of the latest results count; 0 is all [default: as recorded]
    #[arg(long, value_name = "N")]
    window: Option<u32>,
    /// With `reviewed`, a verdict overrides the worker's own grade [default: as recorded]
    #[arg(long, value_name = "self|reviewed", value_parser = str::parse::<Grader>)]
    quality: Option<Grader>,
}

fn weights(text: &str) -> std::result::Result<Terms<Decimal>, String> {
    let numbers: Vec<Decimal> = text.split(',').map(str::parse).collect::<std::result::Result<_, _>>()?;
    let four: [Decimal; 4] = numbers.try_into().map_err(|_| "give four numbers, as in 0.35,0.3,0.2,0.15")?;
    Ok(four.into())
}

fn by_term(values: [f64; 4]) -> Value {
    json!(Terms::from(values))
}

fn scoring_json(scoring: Scoring) -> Value {
    let weights = by_term(scoring.weights.to_array().map(Decimal::get));
    json!({"weights": weights, "window": scoring.window, "quality": scoring.quality})
}

/// The place of `own` among `all`, from 1. Ties go by id, as in selection.
fn rank(all: &[Standing<'_>], own: &Standing<'_>, fitness: fn(&Standing<'_>) -> f64) -> usize {
    let ahead =
        |other: &&Standing<'_>| fitness(other).total_cmp(&fitness(own)).then(own.persona.cmp(other.persona)).is_gt();
    all.iter().filter(ahead).count() + 1
}

fn reassignments_text(moved: &[Reassignment<'_>]) -> String {
    let row = |it: &Reassignment<'_>| [it.task.to_string(), brief(it.domain, 30), format!("{} -> {}", it.from, it.to)];
    let rows: Vec<_> = moved.iter().take(NAMED).map(row).collect();
    let more = if moved.len() > NAMED {
        format!("\nand {} more; `--json` has them all", moved.len() - NAMED)
    } else {
        String::new()
    };
    let heading = format!("{} would have gone to another persona", count(moved.len(), "past assignment"));
    if moved.is_empty() { heading } else { format!("{heading}:\n{}", indent(&(table(&rows) + &more))) }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let workspace = context.workspace()?;
    let at = args.at.map(|at| times::locate(&workspace, &at)).transpose()?;
    args.weights.and_then(settings::imbalance).inspect(|cause| terminal::remark(&format!("warning: {cause}")));
    let names = Terms::<()>::NAMES.map(String::from);
    let weights =
        args.weights.into_iter().flat_map(|weights| names.clone().into_iter().zip(weights.to_array())).collect();
    let changes = Evolution { weights, window: args.window, quality: args.quality, ..Evolution::default() };
    let hindsight = workspace.engine.hindsight(at)?;
    let (mut all, moved) = (hindsight.standings(&changes), hindsight.reassignments(&changes));
    all.sort_by(|a, b| b.score.fitness.get().total_cmp(&a.score.fitness.get()));
    let mut rows = vec![["PERSONA", "RECORDED", "REPLAYED", "CHANGE", "RANK", "RESULTS"].map(String::from)];
    let (mut json, mut notes) = (Vec::new(), Vec::new());
    for (it, now) in all.iter().zip(1..) {
        let (recorded, fitness) = (it.profile.fitness, it.score.fitness);
        // One that has neither a fitness nor a result has no rank to change.
        let before = rank(&all, it, |it| {
            it.profile
                .fitness
                .map_or(if it.results.is_empty() { it.score.fitness.get() } else { UNTRIED }, Decimal::get)
        });
        let (counted, (reviewed, overrated)) = (fitness::window(&it.results, it.scoring).len(), it.overrating());
        rows.push([
            it.persona.to_string(),
            fitness_text(recorded),
            fitness_text(Some(fitness)),
            recorded.map_or("-".into(), |recorded| format!("{:+.4}", fitness.get() - recorded.get())),
            if before == now { now.to_string() } else { format!("{before} -> {now}") },
            counted.to_string(),
        ]);
        if overrated > 0 && it.scoring.quality == Grader::Reviewed {
            notes.push(format!(
                "{} overrates itself: in {overrated} of {}",
                it.persona,
                count(reviewed, "reviewed result")
            ));
        }
        let lost = moved.iter().filter(|moved| moved.from == it.persona);
        json.push(json!({
            "persona": it.persona,
            "recorded": recorded.map(Decimal::get),
            "fitness": fitness.get(),
            "recorded_rank": before,
            "rank": now,
            "results": counted,
            "reviewed": reviewed,
            "overrated": overrated,
            "scoring": scoring_json(it.scoring),
            "reassigned": lost.map(|it| json!({"task": it.task, "domain": it.domain, "to": it.to})).collect::<Value>(),
        }));
    }
    notes.extend((changes != Evolution::default()).then(|| reassignments_text(&moved)));
    let text = if all.is_empty() { "no personas".into() } else { [vec![table(&rows)], notes].concat().join("\n") };
    context.reply(&text, json.into())
}

fn terms_json(score: Score) -> Value {
    json!(score.terms.map(|terms| by_term(terms.to_array())))
}

fn explanation(it: &Standing<'_>) -> (String, Value) {
    let (scoring, results) = (it.scoring, fitness::window(&it.results, it.scoring));
    let (fitness, recorded) = (it.score.fitness, fitness_text(it.profile.fitness));
    let mut sections =
        vec![format!("{}: fitness {fitness:.4} (recorded {recorded}), trust {}", it.persona, it.profile.trust)];
    let named = it.results.iter().filter_map(|(graded, _)| graded.domain.as_deref()).collect::<BTreeSet<_>>();
    let domains: Vec<_> = named.into_iter().filter_map(|domain| Some((domain, it.within(domain)?))).collect();
    if let Some(terms) = it.score.terms {
        let mut rows = vec![["TERM", "VALUE", "WEIGHT", "ADDS"].map(String::from)];
        for ((name, term), weight) in Terms::<()>::NAMES.iter().zip(terms.to_array()).zip(scoring.weights.to_array()) {
            rows.push([
                (*name).into(),
                format!("{term:.4}"),
                weight.to_string(),
                format!("{:.4}", term * weight.get()),
            ]);
        }
        sections.push(table(&rows));
        let mut rows =
            vec![["DOMAIN", "RESULTS", "FITNESS", "QUALITY", "COMPLETION", "EFFICIENCY", "GROWTH"].map(String::from)];
        for (domain, (counted, score)) in &domains {
            let [q, c, e, g] = score.terms.unwrap_or_default().to_array().map(|term| format!("{term:.4}"));
            rows.push([brief(domain, 30), counted.to_string(), fitness_text(Some(score.fitness)), q, c, e, g]);
        }
        sections.extend((!domains.is_empty()).then(|| table(&rows)));
        let mut rows = vec![["RESULT", "STATUS", "OWN GRADE", "REVIEWED", "DURATION", "DOMAIN"].map(String::from)];
        rows.extend(results.iter().map(|(graded, mark)| {
            let words = [
                Some(graded.task.as_str()),
                Some(mark.status.as_str()),
                mark.own.map(|it| it.as_str()),
                mark.reviewed.map(|it| it.as_str()),
                mark.duration.map(|it| it.as_str()),
                graded.domain.as_deref(),
            ];
            words.map(|word| brief(word.unwrap_or("-"), 250))
        }));
        sections.push(table(&rows));
    } else {
        sections.push("No evolved run has a result of it, so this is half its mean proficiency.".into());
    }
    let json = json!({
        "persona": it.persona,
        "recorded": it.profile.fitness.map(Decimal::get),
        "fitness": fitness.get(),
        "through": it.through,
        "scoring": scoring_json(scoring),
        "terms": terms_json(it.score),
        "domains": domains.iter().map(|(domain, (counted, score))| {
            json!({"domain": domain, "results": counted, "fitness": score.fitness.get(), "terms": terms_json(*score)})
        }).collect::<Value>(),
        "results": results.iter().map(|(graded, mark)| json!({
            "task": graded.task,
            "domain": graded.domain,
            "status": mark.status,
            "quality": mark.own,
            "reviewed": mark.reviewed,
            "duration": mark.duration,
        })).collect::<Value>(),
    });
    (sections.join("\n\n"), json)
}

pub fn explain(context: &mut Context<'_>, typed: &str) -> Result<()> {
    let seat = context.seat(Anonymous::Operator)?;
    seat.with_synced_files(Scope::Work, || ());
    let (persona, head) = seat.workspace.engine.read(|state, head| (personas::find(state, typed), head))?;
    let (id, hindsight) = (persona?.id, seat.workspace.engine.hindsight(Some(head))?);
    let standings = hindsight.standings(&Evolution::default());
    let damaged = || CommandError::failed("damaged_state", format!("no event defines {id}"), "run `daicho rebuild`");
    let (text, json) = explanation(standings.iter().find(|it| *it.persona == id).ok_or_else(damaged)?);
    context.reply(&text, json)
}
