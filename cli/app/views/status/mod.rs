//! The whole team at one moment.

mod agents;
mod hosts;
mod limit;
mod steps;

use crate::app::view::View;
use crate::app::views::needs;
use crate::app::views::obligation::{ObligationView, Reader};
use crate::app::views::question::QuestionView;
use crate::app::views::run::RunView;
use crate::app::views::task::TaskView;
use crate::app::views::usage::UsageView;
use crate::app::views::warning::WarningView;
use crate::output::colour::{Styler, Tone};
use crate::output::terminal::{count, lines, table};
use crate::output::times;
use agents::{AgentView, unread_count};
use daicho_adapters::{Workspace, notifier};
use daicho_journal::{AgentId, Seq, Team, Timestamp};
use daicho_projections::attention;
use daicho_projections::queries::{obligations, read_ahead};
use daicho_projections::team::roster;
use daicho_projections::usage::totals::{Scope, day_of};
use daicho_projections::work::{runs, tasks, warnings};
use daicho_projections::{State, Zone, personas, questions};
use daicho_replay::Machines;
use hosts::HostView;
use serde::Serialize;
use steps::StepView;

#[derive(Serialize)]
pub struct StatusView {
    seq: Seq,
    preset: String,
    config_differs: bool,
    needs_human: Vec<String>,
    operator_unread: usize,
    persona_count: usize,
    run_count: usize,
    agents: Vec<AgentView>,
    hosts: Vec<HostView>,
    obligations: Vec<ObligationView>,
    runs: Vec<RunView>,
    tasks: Vec<TaskView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    questions: Vec<QuestionView>,
    warnings: Vec<WarningView>,
    code_steps: Vec<StepView>,
    /// Of the day, and of the open runs and tasks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    usage: Vec<UsageView>,
    /// The lines of `needs_human` that are not from the journal.
    #[serde(skip)]
    pub alarms: Vec<Alarm>,
    #[serde(skip)]
    pub lacks_notifier: bool,
    /// `needs_human` as this reader is shown it.
    #[serde(skip)]
    needs_human_text: Vec<String>,
    #[serde(skip)]
    now: Timestamp,
    /// Set for a moment in the past.
    #[serde(skip)]
    heading: Option<String>,
}

fn usage(state: &State<'_>, team: &Team, now: Timestamp) -> Vec<UsageView> {
    let runs = runs::open(state).into_iter().map(|run| Scope::Run(run.id));
    let tasks = tasks::open(state).into_iter().map(|task| Scope::Task(task.id));
    let scopes = [Scope::Day(day_of(&Zone::of(team), now))].into_iter().chain(runs).chain(tasks);
    UsageView::list(state, team, &Vec::from_iter(scopes))
}

/// Something that is wrong outside the journal.
#[derive(Clone, Serialize)]
pub struct Alarm {
    pub text: String,
    command: Option<&'static str>,
}

impl StatusView {
    /// `drift` says how `daicho.yaml` differs from the recorded configuration.
    pub fn current(
        state: &State<'_>,
        seq: Seq,
        reader: Reader,
        drift: Option<String>,
        machines: &Machines,
    ) -> StatusView {
        let team = roster::team(state);
        read_ahead::overview(state);
        let owed = obligations::all(state, &team);
        let obligations: Vec<ObligationView> = owed.iter().map(ObligationView::of).collect();
        let (hosts, warnings) = (HostView::list(machines), WarningView::list(state, &warnings::open(state)));
        let needs = attention::needs::all(state, &team);
        let needs_human = |reader| {
            let alarms = hosts.iter().filter_map(HostView::alarm).chain(needs::lines(state, &team, &needs, reader));
            alarms.chain(drift.clone()).collect()
        };
        let quiet_hosts =
            hosts.iter().filter_map(HostView::alarm).map(|text| Alarm { text, command: Some("daicho up") });
        StatusView {
            seq,
            config_differs: drift.is_some(),
            alarms: quiet_hosts
                .chain(drift.clone().map(|text| Alarm { text, command: Some("daicho config apply") }))
                .collect(),
            needs_human: needs_human(Reader::Operator),
            needs_human_text: needs_human(reader),
            operator_unread: unread_count(state, &AgentId::operator()),
            persona_count: personas::all(state).len(),
            run_count: runs::count(state),
            agents: AgentView::list(state, &team, &owed),
            code_steps: StepView::list(state, &team),
            usage: usage(state, &team, Timestamp::now()),
            lacks_notifier: false,
            preset: team.preset,
            hosts,
            obligations,
            runs: RunView::list(state, &runs::open(state)),
            tasks: TaskView::list(state, &tasks::open(state)),
            questions: QuestionView::list(state, &questions::open(state)),
            warnings,
            now: Timestamp::now(),
            heading: None,
        }
    }

    /// What is wrong with this host's notifier, if that keeps anybody waiting.
    pub fn notifier_problem(&self, workspace: &Workspace) -> Option<Alarm> {
        const START: &str = "daicho notify --detach";
        let health = notifier::health(workspace);
        if let Some(problem) = health.problem().filter(|_| notifier::is_watched(workspace)) {
            let text = format!("the notifier {problem}; it is being replaced, see .daicho/notifier.log");
            Some(Alarm { text, command: None })
        } else if let Some(problem) = health.problem().filter(|_| health != notifier::Health::Stopped) {
            Some(Alarm { text: format!("the notifier {problem}; replace it: {START}"), command: Some(START) })
        } else {
            let text =
                format!("no notifier runs, so nobody is woken; run `daicho up`, or beside your own panes `{START}`");
            (notifier::has_stopped(workspace) && !self.obligations.is_empty())
                .then_some(Alarm { text, command: Some("daicho up") })
        }
    }

    /// `state` is a replay up to `seq`.
    pub fn past(state: &State<'_>, seq: Seq, reader: Reader) -> StatusView {
        let now = state.event(seq).map(|event| event.at).unwrap_or_default();
        let heading = Some(format!("As of event {seq}, {}", times::local(now, &Zone::of(&roster::team(state)))));
        let usage = usage(state, &roster::team(state), now);
        StatusView { now, heading, usage, ..StatusView::current(state, seq, reader, None, &Machines::default()) }
    }
}

impl View for StatusView {
    fn text(&self) -> String {
        self.styled(Styler::default())
    }

    fn styled(&self, styler: Styler) -> String {
        let section = |tone: Tone, title: &str, body: String| {
            let lines: String = body.lines().map(|line| format!("\n  {line}")).collect();
            (!body.is_empty()).then(|| styler.paint(tone, title) + &styler.paint(Tone::Plain, &lines))
        };
        let totals = || format!("{}, {}", count(self.persona_count, "persona"), count(self.run_count, "run"));
        let stalled = (self.lacks_notifier && !self.code_steps.is_empty()).then(|| {
            "no notifier runs here to do that; run `daicho code sync`, or start the team with `daicho up`".to_owned()
        });
        let sections = [
            self.heading.clone(),
            section(Tone::Urgent, "Needs you", lines(&self.needs_human_text)),
            Some(agents::table(&self.agents, self.now, styler)),
            (self.persona_count > 0).then(totals),
            section(
                Tone::Strong,
                "daicho has yet to",
                lines(self.code_steps.iter().map(StepView::line).chain(stalled)),
            ),
            section(Tone::Strong, "Hosts", table(&Vec::from_iter(self.hosts.iter().map(HostView::row)))),
            section(Tone::Strong, "Open runs", table(&Vec::from_iter(self.runs.iter().map(RunView::row)))),
            section(Tone::Strong, "Open tasks", table(&Vec::from_iter(self.tasks.iter().map(TaskView::row)))),
            section(
                Tone::Strong,
                "Open questions",
                table(&Vec::from_iter(self.questions.iter().map(QuestionView::row))),
            ),
            (!self.usage.is_empty())
                .then(|| section(Tone::Strong, "Tokens", UsageView::table("FOR", &self.usage)))
                .flatten(),
        ];
        sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }
}
