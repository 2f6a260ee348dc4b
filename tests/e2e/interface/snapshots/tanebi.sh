# Personas: a run in five steps, replay, and TANEBI's scripts.
# shellcheck shell=sh
daicho init --preset tanebi
daicho install shims
daicho persona list
daicho run new 'Build an API'
daicho run ready cmd_001
daicho run evolve cmd_001
daicho prompt decomposer --run cmd_001
daicho task create 'Write it' --id a --domain backend --risk high
daicho task create 'Test it' --id b --domain testing --wave 2
daicho task create 'Ship it' --risk critical
daicho persona select --domain backend --risk high
daicho run ready cmd_001 --assign
daicho run ready cmd_001
daicho prompt worker --run cmd_001 --task b
daicho task report a 'Written' --quality green --duration short --as builder_v1
printf -- '---\npersona: tester_v1\nstatus: failure\nquality: RED\ndomain: testing\nduration_estimate: long\nfailure_reason: No fixtures\n---\nIt broke.\n' > work/cmd_001/results/b.md
daicho run ready cmd_001
daicho run aggregate cmd_001
daicho run evolve cmd_001
daicho run evolve cmd_001
daicho run show cmd_001
daicho persona show tester_v1
daicho persona explain tester_v1
daicho persona explain generalist_v1
daicho replay
daicho replay --weights 0.7,0.2,0.1,0.1 --window 5 --quality reviewed
bash scripts/new_cmd.sh Another
bash scripts/evolve.sh work/cmd_002
bash scripts/evolve.sh work/cmd_009
bash modules/trust/trust_module.sh on_init personas/active/tester_v1.yaml
bash modules/trust/trust_module.sh on_task_complete tester_v1 failure RED
bash modules/trust/trust_module.sh on_task_complete tester_v1 failure RED
bash modules/trust/trust_module.sh on_task_complete tester_v1 failure RED
bash modules/trust/trust_module.sh on_task_assign tester_v1 high
bash modules/trust/trust_module.sh on_task_assign tester_v1 critical
bash modules/trust/trust_module.sh on_task_assign tester_v1
daicho persona retire generalist_v1
daicho persona select --domain cooking
daicho persona add generalist_v1 --id cook
daicho persona add nobody_v1
daicho status
daicho report
