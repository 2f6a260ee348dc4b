//! A stored team gets a new default at its next write.

use super::properties::PHRASES;
use crate::support::backend::{Backend, on_both};
use crate::support::harness::Scratch;
use daicho_adapters::Workspace;
use daicho_adapters::workspace::config::Catalog;
use daicho_journal::{Actor, AgentId, Mode, Via};
use daicho_projections::team::{self, roster};
use serde_json::{Value, json};

/// Resolves no configuration, and so leaves a recorded team as it is.
pub const NO_PRESETS: Catalog = Catalog { presets: &[], clis: &[], common: "", personas: &[], phrases: PHRASES };
const RULE: &str = "plan-approval";

/// Records the team as a release would have whose preset turned [`RULE`] off.
fn record_older_default(team: &Scratch) {
    let workspace = Workspace::open(&team.root, NO_PRESETS).unwrap();
    let recorded = workspace.engine.transact(Actor::new(AgentId::operator(), Via::System), |ctx| {
        let (mut older, text) = (roster::team(&ctx.state), roster::configuration_text(&ctx.state).unwrap());
        older.rules.insert(RULE.into(), Mode::Off);
        team::configure(ctx, older, &text);
    });
    recorded.unwrap();
    team.run("sync").ok();
}

fn mode(team: &Scratch) -> Value {
    team.json("config show")["rules"][RULE].take()
}

fn upgrades(team: &Scratch) -> usize {
    team.events("--kind team.configured").iter().filter(|event| event["actor"] == "daicho").count()
}

on_both!(the_first_write_is_judged_by_the_new_default);

fn the_first_write_is_judged_by_the_new_default(backend: &Backend) {
    let team = backend.team();
    team.run("run new work").ok();
    record_older_default(&team);
    let (file, before) = (team.read("daicho.yaml"), team.events(""));
    for line in ["status", "task list", "next --as lead", "inbox --as lead", "sync", "verify", "config show"] {
        assert!(!team.run(line).ok().err.contains("differs"), "{line}");
    }
    team.by("lead", "send nobody hello").exits(2);
    assert_eq!((team.events(""), mode(&team)), (before.clone(), json!("off")));

    team.by("lead", "task create it --to worker1").refused(RULE);
    team.by("lead", "send worker1 hello").ok();
    assert_eq!((upgrades(&team), mode(&team), team.read("daicho.yaml")), (1, json!("refuse"), file));
    assert_eq!(team.events("")[..before.len()], before);
    assert!(!team.run("config show").ok().err.contains("differs"));
    team.assert_sound();
}

#[test]
fn an_imported_edit_is_a_write_and_an_unapplied_file_does_not_count() {
    let team = Scratch::team();
    record_older_default(&team);
    let unapplied = format!("{}rules: {{{RULE}: warn}}\n", team.read("daicho.yaml"));
    team.write("daicho.yaml", &unapplied);
    team.write("queue/inbox/lead.yaml", "messages:\n- {id: m1, from: worker1, content: hello, read: false}\n");
    team.run("sync").ok();
    assert_eq!((upgrades(&team), mode(&team), team.read("daicho.yaml")), (1, json!("refuse"), unapplied));
}

#[test]
fn a_key_that_the_recorded_text_sets_stays() {
    let team = Scratch::team();
    team.configure(&format!("rules: {{{RULE}: off}}"));
    team.by("lead", "send worker1 hello").ok();
    assert_eq!((upgrades(&team), mode(&team)), (0, json!("off")));
}

#[test]
fn a_setting_that_was_redacted_from_the_text_keeps_its_value() {
    let team = Scratch::team();
    team.configure("notifier: {alert_command: echo hunter22}");
    let workspace = Workspace::open(&team.root, NO_PRESETS).unwrap();
    let masked = workspace.engine.transact(Actor::new(AgentId::operator(), Via::System), |ctx| {
        let text = roster::configuration_text(&ctx.state).unwrap().replace("hunter22", "REDACTED");
        team::configure(ctx, roster::team(&ctx.state), &text);
    });
    masked.unwrap();
    record_older_default(&team);
    team.by("lead", "send worker1 hello").ok();
    assert_eq!(mode(&team), "refuse");
    team.run("config show").ok().says("echo hunter22");
}
