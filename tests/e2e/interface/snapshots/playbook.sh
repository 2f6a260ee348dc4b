# The independent review of a playbook: a FAIL, then a PASS.
# Single quotes keep the `$` and backticks of the texts that it writes, and the file `reviewer` holds several words.
# shellcheck shell=sh disable=SC2016,SC2046
mkdir plan; echo 'echo 7' > double.sh
printf '# Double\n\n## meta\n\n```yaml\nreviewed: false\n```\n\n## goal\n\n```yaml\nsummary: A script doubles a number\ndone_when:\n  - double.sh prints twice its argument\n```\n\n## phases\n\n### p1: Write\n\n- [x] **p1.1**: double.sh exists\n  - executor: claudecode\n  - coding: true\n\n**status**: done\n' > plan/playbook-x.md
daicho playbook show plan/playbook-x.md
daicho playbook show double.sh
daicho check plan/playbook-x.md
daicho init
daicho playbook archive plan/playbook-x.md
daicho playbook review plan/playbook-x.md | tee "$OUT"/brief; grep -oE '[0-9a-f]{16}' "$OUT"/brief | head -n 1 | sed 's/^/--as playbook_reviewer --token /' > "$OUT"/reviewer
daicho evidence run --as playbook_reviewer --token stale --item 1 -- true
daicho evidence run $(cat "$OUT"/reviewer) --item 1 --kind run -- sh -c 'sh double.sh 4; echo FAIL'
daicho playbook verdict plan/playbook-x.md pass $(cat "$OUT"/reviewer)
daicho playbook verdict plan/playbook-x.md fail $(cat "$OUT"/reviewer) --item 1 --reason 'It prints 7' --related-subtask p1.1 --fix-hint 'Multiply'
daicho inbox --as claudecode
daicho playbook review plan/playbook-x.md
echo 'echo $((${1:-0} * 2))' > double.sh; sed 's/- \[ \]/- [x]/' plan/playbook-x.md > "$OUT"/ticked; cp "$OUT"/ticked plan/playbook-x.md
daicho playbook review plan/playbook-x.md > "$OUT"/brief; grep -oE '[0-9a-f]{16}' "$OUT"/brief | head -n 1 | sed 's/^/--as playbook_reviewer --token /' > "$OUT"/reviewer
daicho next --as playbook_reviewer
daicho evidence run $(cat "$OUT"/reviewer) --item 1 --kind syntax -- sh -n double.sh
daicho evidence run $(cat "$OUT"/reviewer) --item 1 --kind run -- sh double.sh 4
daicho evidence run $(cat "$OUT"/reviewer) --item 1 --kind edge -- sh double.sh
daicho evidence run $(cat "$OUT"/reviewer) --item summary -- test -f double.sh
daicho playbook verdict plan/playbook-x.md pass $(sed s/playbook_reviewer/claudecode/ "$OUT"/reviewer)
daicho playbook verdict plan/playbook-x.md pass $(cat "$OUT"/reviewer)
daicho why plan/playbook-x.md
daicho playbook archive plan/playbook-x.md
daicho report
