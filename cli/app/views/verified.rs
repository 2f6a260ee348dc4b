//! A chain that holds, and how far it is anchored.

use crate::app::view::View;
use crate::output::terminal;
use daicho_adapters::anchors::Anchored;
use daicho_journal::Seq;
use serde::Serialize;

#[derive(Serialize)]
pub struct VerifiedView {
    pub ok: bool,
    pub events: Seq,
    pub head: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchored: Option<Anchored>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<MatchedCheckpoint>,
}

#[derive(Serialize)]
pub struct MatchedCheckpoint {
    pub length: Seq,
    pub signature_checked: bool,
    #[serde(skip)]
    pub is_signed: bool,
}

fn reach(anchored: &Anchored) -> String {
    let anchors = [(anchored.state_folder, "your state folder"), (anchored.commits, "landed commits")];
    let parts = Vec::from_iter(anchors.iter().filter_map(|(seq, by)| Some(format!("to event {} by {by}", (*seq)?))));
    if parts.is_empty() {
        return "not anchored: no checkpoint of this journal was found outside the workspace".into();
    }
    format!("anchored {}", parts.join(", and "))
}

impl View for VerifiedView {
    fn text(&self) -> String {
        let mut verified = format!("verified {}; head {}", terminal::count(self.events.0 as usize, "event"), self.head);
        verified.extend(self.anchored.iter().map(|anchored| format!("\n{}", reach(anchored))));
        let Some(checkpoint) = &self.checkpoint else { return verified };
        let signature = match (checkpoint.signature_checked, checkpoint.is_signed) {
            (true, _) => ", whose signature is good",
            (false, true) => ", whose signature was not checked; give `--public-key`",
            (false, false) => "",
        };
        format!("{verified}\nup to event {} it matches the checkpoint{signature}", checkpoint.length)
    }
}
