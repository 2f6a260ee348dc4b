# One coordinator that acts as every role, with no panes.
dialect: agentteams
task_ids: T-{n}
language: en
run_ids: cmd_{n}
edits_wake: false
closes_runs: false
host: coordinator
agents:
  coordinator:
    role: lead
    acts_as:
      - frontend/ui-designer
      - frontend/ux-specialist
      - frontend/security-expert
      - backend/api-architect
      - backend/db-specialist
      - backend/security-expert
      - documentation-guild/adr-manager
      - documentation-guild/api-spec-owner
      - documentation-guild/tech-writer
      - protocol-team/protocol-architect
      - protocol-team/interaction-auditor
      - protocol-team/prompt-optimizer
      - tech-specialist-guild/language-expert
      - tech-specialist-guild/framework-specialist
      - tech-specialist-guild/infra-sre-expert
      - qa-review-guild/code-critic
      - qa-review-guild/test-architect
      - qa-review-guild/compliance-officer
      - innovation-research-guild/trend-researcher
      - innovation-research-guild/poc-agent
rules:
  default: refuse
  review-rounds: 5
  plan-approval: off
  result-review: off
