//! The contents of `data/`, built into the program.

use daicho_adapters::dialects::tanebi::prompt::Template;
use daicho_adapters::workspace::config::Catalog;
use daicho_projections::Phrases;

pub const PHRASES: Phrases =
    Phrases(&[("en", include_str!("../../data/phrases/en.txt")), ("ja", include_str!("../../data/phrases/ja.txt"))]);

pub const CATALOG: Catalog = Catalog {
    presets: &[
        ("team", include_str!("../../data/presets/team.yaml")),
        ("bank", include_str!("../../data/presets/bank.yaml")),
        ("shogun", include_str!("../../data/presets/shogun.yaml")),
        ("agentteams", include_str!("../../data/presets/agentteams.yaml")),
        ("tanebi", include_str!("../../data/presets/tanebi.yaml")),
        ("playbook", include_str!("../../data/presets/playbook.yaml")),
    ],
    clis: &[
        ("claude", include_str!("../../data/clis/claude.yaml")),
        ("codex", include_str!("../../data/clis/codex.yaml")),
        ("copilot", include_str!("../../data/clis/copilot.yaml")),
        ("kimi", include_str!("../../data/clis/kimi.yaml")),
        ("opencode", include_str!("../../data/clis/opencode.yaml")),
    ],
    common: include_str!("../../data/common.yaml"),
    personas: &[
        ("generalist_v1", include_str!("../../data/personas/generalist_v1.yaml")),
        ("builder_v1", include_str!("../../data/personas/builder_v1.yaml")),
        ("tester_v1", include_str!("../../data/personas/tester_v1.yaml")),
    ],
    phrases: PHRASES,
};

pub fn template(template: Template) -> &'static str {
    match template {
        Template::Decomposer => include_str!("../../data/templates/decomposer.md"),
        Template::Worker => include_str!("../../data/templates/worker_base.md"),
        Template::Aggregator => include_str!("../../data/templates/aggregator.md"),
    }
}

pub const DEMO_TEAM: &str = include_str!("../../data/demo/daicho.yaml");
pub const DEMO_SCRIPT: &str = include_str!("../../data/demo/script.txt");
