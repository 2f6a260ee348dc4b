# shogun's ten agents. They keep their own instructions, so most steps that break a rule go through with a warning.
dialect: shogun
language: en
run_ids: cmd_{n}
edits_wake: false
closes_runs: true
agents:
  shogun: {role: manager, cli: claude, model: opus, may_message: [lead]}
  karo: {role: lead, cli: claude, model: sonnet, may_message: [worker, reviewer]}
  ashigaru1: {role: worker, cli: claude, model: sonnet, may_message: [reviewer, lead]}
  ashigaru2: {role: worker, cli: claude, model: sonnet, may_message: [reviewer, lead]}
  ashigaru3: {role: worker, cli: claude, model: sonnet, may_message: [reviewer, lead]}
  ashigaru4: {role: worker, cli: claude, model: sonnet, may_message: [reviewer, lead]}
  ashigaru5: {role: worker, cli: claude, model: sonnet, may_message: [reviewer, lead]}
  ashigaru6: {role: worker, cli: claude, model: sonnet, may_message: [reviewer, lead]}
  ashigaru7: {role: worker, cli: claude, model: sonnet, may_message: [reviewer, lead]}
  gunshi: {role: reviewer, cli: claude, model: opus, may_message: [lead]}
rules:
  default: warn
  review-rounds: 5
  declaration-missing: off
  config-approval: off
  instruction-updates: off
  plan-approval: off
  result-review: off
  # These two guard daicho's own commands, which the team's instructions do not use.
  single-claim: refuse
  wait-in-line: refuse
  # No step of the team's instructions needs a verdict on one's own work, or a second one on a revision.
  self-review: refuse
  verdict-revision: refuse
notifier:
  control_messages: true
  quiet_when_watched: true
conventions:
  report_message: report_received
  role_names: {manager: shogun, lead: karo, worker: ashigaru, reviewer: gunshi}
  role_files:
    default: instructions/{role}.md
    codex: instructions/generated/{cli}-{role}.md
    copilot: instructions/generated/{cli}-{role}.md
    kimi: instructions/generated/{cli}-{role}.md
