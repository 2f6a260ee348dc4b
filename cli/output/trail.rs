//! Events as lines: aligned for people, or whole envelopes for programs.

use super::colour::{Styler, Tone};
use super::{sentences, terminal, times};
use daicho_journal::{Fact, Record, Seq, Team, Verdict, Via};
use daicho_projections::Zone;
use std::io::Write;
use unicode_width::UnicodeWidthStr;

pub struct Trail {
    zone: Zone,
    styler: Styler,
    seq_width: usize,
    /// It grows if a name comes that is not on the roster.
    actor_width: usize,
}

pub fn tone(fact: &Fact) -> Tone {
    match fact {
        Fact::RuleRefused { .. }
        | Fact::TaskFailed { .. }
        | Fact::DeliveryFailed { .. }
        | Fact::DeliveryAbandoned { .. }
        | Fact::EvidenceRecorded { passed: false, .. } => Tone::Bad,
        Fact::VerdictGiven { verdict, .. } | Fact::PlaybookJudged { verdict, .. } => {
            if *verdict == Verdict::Ok {
                Tone::Good
            } else {
                Tone::Urgent
            }
        }
        Fact::TaskCompleted { .. } | Fact::RunClosed { .. } | Fact::WarningResolved { .. } => Tone::Good,
        Fact::RuleWarned { .. }
        | Fact::WarningRaised { .. }
        | Fact::TaskBlocked { .. }
        | Fact::ReviewEscalated { .. }
        | Fact::DeliveryHeld { .. }
        | Fact::LimitReached { .. }
        | Fact::DeliveryEscalated { .. }
        | Fact::LossAccepted { .. }
        | Fact::ContentRedacted { .. } => Tone::Urgent,
        Fact::DeliveryStarted { .. } | Fact::DeliverySubmitted { .. } | Fact::MessageRead { .. } => Tone::Faint,
        _ => Tone::Plain,
    }
}

/// A whole envelope. `escaped` gives up the canonical form to escape the control characters that JSON lets through.
pub fn write_envelope(out: &mut dyn Write, record: &Record, escaped: bool) -> daicho_replay::Result<()> {
    let line = record.to_line()?;
    Ok(writeln!(out, "{}", if escaped { terminal::safe_json(line) } else { line })?)
}

impl Trail {
    pub fn new(team: &Team, head: Seq, styler: Styler) -> Trail {
        let actor_width = team.agents.iter().map(|agent| agent.name.as_str().width()).fold(9, usize::max);
        Trail { zone: Zone::of(team), styler, seq_width: head.to_string().len().max(5), actor_width }
    }

    pub fn line(&mut self, record: &Record) -> daicho_journal::Result<String> {
        let header = record.header()?;
        let event = record.event().ok();
        let what = event.as_ref().map_or_else(|| format!("{} {}", header.kind, header.data), sentences::of);
        let at = header.at.parse().map_or(header.at.to_string(), |at| times::local(at, &self.zone));
        let who = header.host.as_ref().map_or(header.actor.to_string(), |host| format!("{} ({host})", header.actor));
        self.actor_width = self.actor_width.max(who.width());
        let how = match event.as_ref().map(|event| event.actor.via) {
            Some(via @ (Via::File | Via::Import | Via::Shim | Via::Hook | Via::Mcp)) => format!(" [{via}]"),
            _ => String::new(),
        };
        let parts = [
            (Tone::Faint, format!("{:>1$}  {at}", record.seq.0, self.seq_width)),
            (Tone::Strong, terminal::pad(&who, self.actor_width)),
            (event.map_or(Tone::Plain, |event| tone(&event.fact)), what + &how),
        ];
        Ok(parts.map(|(tone, text)| self.styler.paint(tone, &text).replace('\n', " ")).join("  "))
    }
}
