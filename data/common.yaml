# What every preset starts from.
conventions:
  proposer: protocol-team/protocol-architect
  instructor: protocol-team/prompt-optimizer
  playbook_reviewer: playbook_reviewer
  spoken_line: 【稼働口上】殿、ただいま {rank} の {team}/{role} が「{title}」を務めます。{gist}
  lead_rank: 家老
  worker_rank: 足軽
  task_message: task_assigned
  reset_message: clear_command
  model_message: model_switch
  restart_message: cli_restart
evolution:
  quality: reviewed
  anti_pattern_runs: 20
# Each gate holds only the tasks that carry its flag.
gates:
  gate-adr: {flag: major_decision_required, on: in_progress, roles: [documentation-guild/adr-manager], needs_adr: true}
  gate-docs: {flag: documentation_sync_required, roles: [documentation-guild/tech-writer]}
  gate-tech: {flag: tech_specialist_required, roles: [tech-specialist-guild/*]}
  gate-backend-security: {flag: backend_security_required, roles: [backend/security-expert]}
  gate-ux: {flag: ux_review_required, roles: [frontend/ux-specialist]}
  gate-qa: {flag: qa_review_required, roles: [qa-review-guild/code-critic, qa-review-guild/test-architect]}
  gate-research-notes: {flag: research_track_enabled, notes_contain: poc_result}
  gate-research-adr: {flag: research_track_enabled, needs_adr: true}
  gate-research-role:
    flag: research_track_enabled
    roles: [innovation-research-guild/trend-researcher, innovation-research-guild/poc-agent]
