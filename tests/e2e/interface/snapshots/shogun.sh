# shogun's inboxes, task files and hooks.
# shellcheck shell=sh
daicho init --preset shogun
daicho install shims
bash scripts/inbox_write.sh karo 'A new order' cmd_new shogun
bash scripts/inbox_write.sh kaor 'A new order' cmd_new shogun
bash scripts/inbox_write.sh karo 'To myself' note karo
bash scripts/inbox_write.sh shogun 'Over your head' note ashigaru1
echo '{}' | daicho hook stop --as karo
daicho inbox --as karo
daicho run new 'Take the castle' --as shogun
printf 'task:\n  task_id: subtask_001\n  parent_cmd: cmd_001\n  description: Scout\n  status: assigned\n' > queue/tasks/ashigaru1.yaml; daicho sync
daicho next --as ashigaru1
printf 'worker_id: ashigaru1\ntask_id: subtask_001\nparent_cmd: cmd_001\nstatus: done\nresult: {summary: Scouted}\n' > queue/reports/ashigaru1_report.yaml; daicho task list
echo '{"last_assistant_message": "Task completed."}' | DAICHO_AGENT=ashigaru1 bash scripts/stop_hook_inbox.sh
daicho inbox --as karo
daicho task create 'Dig' --as karo
daicho task assign T1 ashigaru2 --as karo
daicho task claim T1 --as ashigaru3
daicho agent reset ashigaru2 --as karo
daicho why subtask_001
daicho status
printf 'preset: shogun\nrules: {review-rounds: 2}\n' > daicho.yaml; daicho config apply
daicho install hooks
daicho install mcp
daicho report
