# Declarations, handoffs, gates, warnings and changes of configuration.
# shellcheck shell=sh
daicho init --preset agentteams
daicho task create 'Page the orders' --flag qa_review_required --stack rust,axum,on-prem --notes 'By cursor' --adr 0001-paging.md
daicho task create 'Odd' --flag no_such_flag
daicho handoff T-1 --to backend/api-architect --memo 'Cursor, not offset'
daicho declare --task T-1 --action implement 'the handler' --as backend/api-architect
daicho declare --action survey --title 'Look around' --team frontend --as backend/api-architect
daicho next
daicho warning raise --task T-1 --level error 'The schema differs' --as protocol-team/interaction-auditor
daicho task create 'Fix the schema'
daicho warning triage W-001 --task T-2
daicho warning list --all
daicho handoff T-1 --to qa-review-guild/code-critic --memo Ready --status in_review --as backend/api-architect
daicho task close T-1
daicho verdict T-1 ok --as backend/api-architect
daicho verdict T-1 ok --as qa-review-guild/code-critic
daicho task show T-1
daicho why T-1
daicho why W-001
daicho task cancel T-2
daicho warning resolve W-001 'It was a typo'
daicho verdict T-1 ok --as qa-review-guild/test-architect
daicho task close T-1
daicho check --strict .codex/states/*.yaml
printf 'preset: agentteams\nrules: {review-rounds: 2}\n' > daicho.yaml; daicho config apply
daicho config propose --as protocol-team/protocol-architect
daicho status
daicho config reject 'Not now'
daicho config propose --as protocol-team/protocol-architect
daicho config approve
daicho config instruct --role backend/api-architect 'Write tests first'
daicho config instruct --role backend/api-architect 'Write tests first' --as protocol-team/prompt-optimizer
daicho config show
daicho report
