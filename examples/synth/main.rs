//! `synth DIR EVENTS [SEED]` makes a `team` workspace with about that many events, through the real rules.
//! Whatever its size, it ends with the same open work.

// The program's presets and texts, of which this needs a part.
#[allow(dead_code)]
#[path = "../../cli/app/data.rs"]
mod data;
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
/// About as many events as the open work at the end takes.
const FINALE: u64 = 280;
const EVENTS_PER_COMMIT: u64 = 50_000;

fn make(root: &Path, events: u64, seed: u64) -> Result<u64, Box<dyn Error>> {
    fs::create_dir_all(root)?;
    if fs::read_dir(root)?.next().is_some() {
        return Err(format!("{} is not empty", root.display()).into());
    }
    fs::write(root.join("daicho.yaml"), TEAM)?;
    setup::init(root, data::CATALOG, &InitOptions::default())?;
    let workspace = Workspace::open(root, data::CATALOG)?;
    let (engine, history) = (&workspace.engine, events.saturating_sub(FINALE));
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut clock = Timestamp::now().utc() - play::PACE * u32::try_from(events + FINALE * 2)?;
    engine.batch(|batch| script::launch(&mut Play { batch, dice: &mut dice, clock: &mut clock }))?;
    while engine.head()?.0 < history {
        engine.batch(|batch| {
            let until = history.min(batch.head().0 + EVENTS_PER_COMMIT);
            let mut play = Play { batch, dice: &mut dice, clock: &mut clock };
            while play.batch.head().0 < until {
                script::whole_run(&mut play)?;
            }
            Ok(())
        })?;
    }
    let dice = &mut fastrand::Rng::with_seed(seed);
    engine.batch(|batch| script::open_work(&mut Play { batch, dice, clock: &mut clock }))?;
    match Files::new(&workspace, workspace.team()?).rebuild().failures.pop() {
        Some(failure) => Err(failure.into()),
        None => Ok(engine.head()?.0),
    }
}

fn run(arguments: &[String]) -> Result<u64, Box<dyn Error>> {
    let number = |text: &str| text.replace([',', '_'], "").parse().map_err(|_| format!("{text:?} is not a number"));
    match arguments {
        [root, events] => make(Path::new(root), number(events)?, 1),
        [root, events, seed] => make(Path::new(root), number(events)?, number(seed)?),
        _ => Err("usage: synth DIR EVENTS [SEED]".into()),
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
    use daicho_projections::work::tasks;

    #[test]
    fn any_size_is_sound_and_has_the_same_open_work() {
        let open_work = [0, 1500].map(|events| {
            let folder = tempfile::tempdir().unwrap();
            assert!(make(folder.path(), events, 1).unwrap().abs_diff(events) < 300);
            let workspace = Workspace::open(folder.path(), data::CATALOG).unwrap();
            workspace.engine.verify(None).unwrap();
            assert_eq!(daicho_adapters::sync::check(&workspace).unwrap(), []);
            workspace.engine.read(|state, _| Vec::from_iter(tasks::open(state).iter().map(|task| task.status))).unwrap()
        });
        assert_eq!((open_work[0].len(), &open_work[0]), (3, &open_work[1]));
    }
}
