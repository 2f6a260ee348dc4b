//! `synth DIR EVENTS [SEED] [PRESET]` makes a workspace with about that many events, through the real rules. The preset
//! is `team`, `tanebi` or `agentteams`. Whatever its size, it ends with the same open work.

// The program's presets and texts, of which this needs a part.
mod code;
#[allow(dead_code)]
#[path = "../../cli/app/data.rs"]
mod data;
mod hosted;
mod play;
mod script;

use daicho_adapters::sync::Files;
use daicho_adapters::workspace::setup;
use daicho_adapters::{InitOptions, Workspace};
use daicho_journal::Timestamp;
use play::Play;
use std::{error::Error, fs, path::Path, process::ExitCode};

const TEAM: &str = "preset: team
timezone: UTC
agents:
  lead: {role: lead}
  reviewer: {role: reviewer}
  worker1: {role: worker, persona: generalist_v1}
  worker2: {role: worker, persona: builder_v1}
  worker3: {role: worker, persona: tester_v1}
prices:
  small: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25}
  large: {input: 5, output: 25, cache_read: 0.5, cache_write: 6.25}
";
const CHECKS: &str = "code: {checks: {lint: make lint, test: make test}}\n";
const EVENTS_PER_COMMIT: u64 = 50_000;

type Step = fn(&mut Play) -> daicho_replay::Result<()>;

struct Preset {
    name: &'static str,
    configuration: &'static str,
    begin: Step,
    /// One piece of work from start to end, which is repeated.
    repeat: Step,
    /// What is left open, and about as many events as that takes.
    end: (Step, u64),
}

/// The history of `team` is verified work. It ends with the checks turned off, so that it needs no git repository.
const PRESETS: [Preset; 3] = [
    Preset {
        name: "team",
        configuration: TEAM,
        begin: |play| play.configure(&[TEAM, CHECKS].concat()).and_then(|()| script::launch(play)),
        repeat: script::whole_run,
        end: (|play| play.configure(TEAM).and_then(|()| script::open_work(play)), 280),
    },
    Preset {
        name: "tanebi",
        configuration: "preset: tanebi\ntimezone: UTC\n",
        begin: |play| play.launch(hosted::ORCHESTRATOR),
        repeat: hosted::evolved_run,
        end: (hosted::open_run, 20),
    },
    Preset {
        name: "agentteams",
        configuration: "preset: agentteams\ntimezone: UTC\n",
        begin: |play| play.launch(hosted::COORDINATOR),
        repeat: hosted::closed_task,
        end: (hosted::open_tasks, 20),
    },
];

fn make(root: &Path, events: u64, seed: u64, preset: &Preset) -> Result<u64, Box<dyn Error>> {
    fs::create_dir_all(root)?;
    if fs::read_dir(root)?.next().is_some() {
        return Err(format!("{} is not empty", root.display()).into());
    }
    fs::write(root.join("daicho.yaml"), preset.configuration)?;
    setup::init(root, data::CATALOG, &InitOptions::default())?;
    let workspace = Workspace::open(root, data::CATALOG)?;
    let (open_work, finale) = preset.end;
    let (engine, history) = (&workspace.engine, events.saturating_sub(finale));
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut clock = Timestamp::now().utc() - play::PACE * u32::try_from(events + finale * 2 + 500)?;
    engine.batch(|batch| (preset.begin)(&mut Play { batch, dice: &mut dice, clock: &mut clock }))?;
    while engine.head()?.0 < history {
        engine.batch(|batch| {
            let until = history.min(batch.head().0 + EVENTS_PER_COMMIT);
            let mut play = Play { batch, dice: &mut dice, clock: &mut clock };
            while play.batch.head().0 < until {
                (preset.repeat)(&mut play)?;
            }
            Ok(())
        })?;
    }
    let dice = &mut fastrand::Rng::with_seed(seed);
    engine.batch(|batch| open_work(&mut Play { batch, dice, clock: &mut clock }))?;
    match Files::new(&workspace, workspace.team()?).rebuild().failures.pop() {
        Some(failure) => Err(failure.into()),
        None => Ok(engine.head()?.0),
    }
}

fn run(arguments: &[String]) -> Result<u64, Box<dyn Error>> {
    let number = |text: &str| text.replace([',', '_'], "").parse().map_err(|_| format!("{text:?} is not a number"));
    let named =
        PRESETS.iter().find(|preset| arguments.len() > 2 && arguments.last().is_some_and(|last| last == preset.name));
    let preset = named.unwrap_or(&PRESETS[0]);
    match &arguments[..arguments.len() - usize::from(named.is_some())] {
        [root, events] => make(Path::new(root), number(events)?, 1, preset),
        [root, events, seed] => make(Path::new(root), number(events)?, number(seed)?, preset),
        _ => Err("usage: synth DIR EVENTS [SEED] [team|tanebi|agentteams]".into()),
    }
}

fn main() -> ExitCode {
    match run(&Vec::from_iter(std::env::args().skip(1))) {
        Ok(events) => println!("{events} events"),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests {
    use super::*;
    use daicho_journal::Seq;
    use daicho_projections::{State, work::tasks};

    #[test]
    fn any_size_is_sound_and_has_the_same_open_work() {
        for (preset, size, kinds) in [
            (&PRESETS[0], 1500, &["checks.ran", "change.landed", "usage.booked", "question.asked"][..]),
            (&PRESETS[1], 400, &["run.evolved", "usage.booked", "question.asked"]),
            (&PRESETS[2], 400, &["handoff.made", "usage.booked", "question.asked"]),
        ] {
            let open_work = [0, size].map(|events| {
                let folder = tempfile::tempdir().unwrap();
                assert!(make(folder.path(), events, 1, preset).unwrap().abs_diff(events) < 400);
                let workspace = Workspace::open(folder.path(), data::CATALOG).unwrap();
                workspace.engine.verify(None).unwrap();
                assert_eq!(daicho_adapters::sync::check(&workspace).unwrap(), []);
                let look = |state: &State<'_>, head: Seq| {
                    let has = |kind: &&str| (1..=head.0).any(|seq| state.event(Seq(seq)).unwrap().fact.kind() == *kind);
                    assert!(events == 0 || kinds.iter().all(has), "{}", preset.name);
                    Vec::from_iter(tasks::open(state).iter().map(|task| task.status))
                };
                workspace.engine.read(look).unwrap()
            });
            assert_eq!((open_work[0].len(), &open_work[0]), (3, &open_work[1]));
        }
    }
}
