# A night with checks: work that lands, fails and is given up, as the digest tells it in English and in Japanese.
# shellcheck shell=sh
git init -q -b main; git config user.name t; git config user.email t@example.invalid; echo '! grep -r BROKEN src' > check.sh; mkdir src; echo a > src/a; git add -A; git commit -qm first
daicho init --check 'sh check.sh' > /dev/null
daicho report
daicho run new 'Add a --verbose flag' > /dev/null
daicho report
{ echo 'Flag, then docs' | daicho plan submit --as lead; daicho verdict cmd_001 ok --as reviewer; } > /dev/null
{ daicho task create 'Parse the flag' --to worker1 --as lead; daicho task create 'Log to syslog' --to worker2 --as lead; daicho task create 'Document it' --depends-on T2 --to worker3 --as lead; daicho code sync; } > /dev/null
{ daicho ask 'Is it -v or -V?' --default '-v' --after 1s --as worker1; until command daicho inbox --as worker1 | grep -q 'no answer'; do sleep 0.1; done; } > /dev/null
command daicho task show T1 | sed -n 's/^worktree: //p' > "$OUT"/folder
{ echo BROKEN > "$(cat "$OUT"/folder)"/src/a; daicho task report T1 'All tests pass' --as worker1; daicho code sync; } > /dev/null
{ echo flag > "$(cat "$OUT"/folder)"/src/a; daicho task report T1 'Fixed' --as worker1; daicho code sync; } > /dev/null
{ daicho verdict T1 ok --suggestion 'Add -v as a short form' --as reviewer; daicho code sync; } > /dev/null
printf 'There is no syslog here.\nSee #12, @ops.\n' | daicho task report T2 - --status failed --as worker2 > /dev/null
{ daicho task cancel T3 'Nothing to document' --as lead; daicho send operator 'Which logger do you use?' --as lead; daicho run close cmd_001 Shipped --as lead; } > /dev/null
daicho report
daicho run show cmd_001
daicho inbox --as operator
sed 's/^language: .*/language: ja/' daicho.yaml > "$OUT"/config; cp "$OUT"/config daicho.yaml; daicho config apply --as operator > /dev/null
{ daicho run new '説明を書く'; daicho run close cmd_002 '不要になりました' --cancel --as lead; } > /dev/null 2>&1
daicho report --since 1h
daicho run show cmd_001
daicho inbox --as operator
