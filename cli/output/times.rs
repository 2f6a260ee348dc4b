//! Times as people read them.

use daicho_adapters::Workspace;
use daicho_journal::Timestamp;
use daicho_projections::Zone;

/// The team's zone, or UTC for a journal that this version cannot project.
pub fn zone(workspace: &Workspace) -> Zone {
    Zone::of(&workspace.team().unwrap_or_default())
}

pub fn local(time: Timestamp, zone: &Zone) -> String {
    zone.local(time).format("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn span(from: Timestamp, to: Timestamp) -> String {
    duration(to.since(from).as_secs())
}

pub fn duration(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        3600..172_800 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}
