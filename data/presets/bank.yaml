# BANK's six agents. They keep their own instructions, so most steps that break a rule go through with a warning.
dialect: bank
language: en
run_ids: req_{date}_{n}
edits_wake: false
closes_runs: false
agents:
  manager: {role: manager, cli: claude, model: opus, may_message: [lead]}
  senior: {role: lead, cli: claude, model: opus}
  junior1: {role: worker, cli: claude, model: opus, may_message: [lead]}
  junior2: {role: worker, cli: claude, model: opus, may_message: [lead]}
  junior3: {role: worker, cli: claude, model: opus, may_message: [lead]}
  reviewer: {role: reviewer, cli: codex, may_message: [lead]}
rules:
  default: warn
  review-rounds: 5
  declaration-missing: off
  config-approval: off
  instruction-updates: off
  # These two guard daicho's own commands, which the team's instructions do not use.
  single-claim: refuse
  wait-in-line: refuse
  # No step of the team's instructions needs a verdict on one's own work, or a second one on a revision.
  self-review: refuse
  verdict-revision: refuse
conventions:
  role_files: {default: "instructions/{agent}.md"}
