# A run from request to close, by command, and then the journal's own commands.
# shellcheck shell=sh
daicho status
daicho init
daicho init
daicho run list
daicho sned lead hello
daicho send lead hello
daicho send leed hello --as operator
daicho run new 'Build the API' --title API
daicho next --as lead
daicho task create 'Too early' --to worker1 --as lead
echo 'Two steps' | daicho plan submit --as lead
daicho verdict cmd_001 ok --as lead
daicho next --as reviewer
daicho verdict cmd_001 revise --comment 'Too vague' --suggestion 'Name the files' --as reviewer
daicho why cmd_001
echo 'First a.rs, then b.rs' | daicho plan submit --as lead
daicho verdict plan_001.r2 ok --as reviewer
daicho task create 'Write a.rs' --output a.rs --to worker1 --as lead
daicho task create 'Write b.rs' --depends-on T1 --to worker2 --as lead
daicho task create 'Also a.rs' --output a.rs --to worker3 --as lead
daicho task create 'Spare' --as lead
daicho task edit T3 'Spare work' --title Spare --as lead
daicho next --as worker3
daicho task claim --as worker3
daicho task cancel T3 'Not needed' --as lead
daicho task report T1 'Wrote it' --output a.rs --as worker1
daicho task close T1 --as lead
daicho verdict T1 revise --comment 'No tests' --as reviewer
daicho next --as worker1
daicho why T2
daicho send operator 'Which database?' --as lead --key k
daicho send operator 'Which database?' --as lead --key k
daicho status
daicho inbox --peek --as operator
daicho task report T1 'With tests' --as worker1
daicho verdict T1 ok --as reviewer
daicho task show T1
daicho task report T2 'The token is hunter2-secret' --status failed --as worker2
daicho task redo T2 'Try again' --to worker3 --as lead
daicho task list --status assigned
daicho task show T9
daicho run close cmd_001 --as lead
daicho run show cmd_001
daicho run close cmd_001 'Enough' --cancel --as lead
daicho inbox --as operator
daicho inbox --as worker2
daicho run list
daicho status --at 3
daicho log --task T1
daicho log --kind verdikt
daicho redact --matching hunter2-secret
daicho redact --matching hunter2-secret --yes --as worker1
daicho redact --matching hunter2-secret --yes
daicho checkpoint --new-key "$OUT"/key
command daicho checkpoint --sign "$OUT"/key > "$OUT"/checkpoint
daicho checkpoint
daicho verify --checkpoint "$OUT"/checkpoint
daicho export > "$OUT"/export; sed 's/Two steps/Ten steps/' "$OUT"/export | daicho verify --file -
mkdir "$OUT"/copy; daicho -C "$OUT"/copy restore "$OUT"/export
daicho report
daicho report --html "$OUT"/page.html
rm queue/tasks/worker1.yaml; daicho rebuild --check
daicho rebuild
daicho rebuild --check
daicho rebuild --out "$OUT"/then --at 3
daicho config show
