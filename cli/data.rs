//! The contents of `data/`, built into the program.

use daicho_adapters::config::Catalog;
use daicho_projections::Phrases;

pub const PHRASES: Phrases =
    Phrases(&[("en", include_str!("../data/phrases/en.txt")), ("ja", include_str!("../data/phrases/ja.txt"))]);

pub const CATALOG: Catalog = Catalog {
    presets: &[
        ("team", include_str!("../data/presets/team.yaml")),
        ("bank", include_str!("../data/presets/bank.yaml")),
        ("shogun", include_str!("../data/presets/shogun.yaml")),
        ("agentteams", include_str!("../data/presets/agentteams.yaml")),
        ("tanebi", include_str!("../data/presets/tanebi.yaml")),
        ("playbook", include_str!("../data/presets/playbook.yaml")),
    ],
    clis: &[
        ("claude", include_str!("../data/clis/claude.yaml")),
        ("codex", include_str!("../data/clis/codex.yaml")),
        ("copilot", include_str!("../data/clis/copilot.yaml")),
        ("kimi", include_str!("../data/clis/kimi.yaml")),
    ],
    gates: include_str!("../data/gates.yaml"),
    phrases: PHRASES,
};

pub const DEMO_TEAM: &str = include_str!("../data/demo/daicho.yaml");
pub const DEMO_SCRIPT: &str = include_str!("../data/demo/script.txt");
