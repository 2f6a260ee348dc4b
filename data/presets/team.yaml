# A lead, a reviewer and three workers, each in a pane. A step that breaks a rule is refused.
dialect: team
language: en
run_ids: cmd_{n}
edits_wake: true
closes_runs: true
agents:
  lead: {role: lead, cli: claude}
  reviewer: {role: reviewer, cli: codex}
  worker1: {role: worker, cli: claude}
  worker2: {role: worker, cli: claude}
  worker3: {role: worker, cli: claude}
rules:
  default: refuse
  review-rounds: 5
  declaration-missing: off
  config-approval: off
  instruction-updates: off
