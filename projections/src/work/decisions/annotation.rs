//! Setting a task's flags, decision records and notes.

use crate::kernel::context::DecisionContext;
use crate::work::metadata::TaskAnnotations;
use daicho_journal::{Fact, TaskId};

pub fn annotate(ctx: &mut DecisionContext<'_>, task: &TaskId, mut annotations: TaskAnnotations) {
    annotations.flags.sort();
    annotations.content.fields.sort();
    if annotations == TaskAnnotations::of(&ctx.state, task) {
        return;
    }
    let TaskAnnotations { flags, adr_refs, content } = annotations;
    let sought = ctx.team.gates.iter().filter_map(|gate| gate.notes_contain.clone());
    let noted = sought.filter(|word| content.text.as_ref().is_some_and(|notes| notes.contains(word))).collect();
    ctx.emit(Fact::TaskProfiled { task: task.clone(), flags, adr_refs, noted }, content);
}
