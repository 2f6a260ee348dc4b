# One orchestrator that acts as its personas, with no panes.
dialect: tanebi
language: en
run_ids: cmd_{n}
edits_wake: false
closes_runs: false
host: orchestrator
agents:
  orchestrator:
    role: lead
    acts_as:
      - decomposer
      - aggregator
rules:
  default: refuse
  review-rounds: 5
  declaration-missing: off
  config-approval: off
  instruction-updates: off
  plan-approval: off
  result-review: off
conventions:
  decomposer: decomposer
