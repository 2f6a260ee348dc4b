# The brief of each role, from the request to the close. Only what `next`, `inbox` and `task diff` print is kept.
# Single quotes keep the `$` and backticks of the texts that it writes.
# shellcheck shell=sh disable=SC2016
git init -q -b main && git config user.name t && git config user.email t@example.invalid && echo 'echo hello' > greet.sh && git add -A && git commit -qm first
daicho init --agents lead,reviewer,worker1,worker2 --check 'grep -rq hello .' "$SETTINGS" > /dev/null
daicho run new 'Let greet.sh take --name and --loud' > /dev/null
daicho next --as lead
echo 'Add the flags' | daicho plan submit - --as lead > /dev/null && daicho verdict cmd_001 revise --comment 'Split it' --as reviewer > /dev/null
printf '1. Add --name\n2. Add --loud\n' | daicho plan submit - --as lead > /dev/null
daicho next --as reviewer
daicho verdict cmd_001 ok --suggestion 'Keep it POSIX' --as reviewer > /dev/null
daicho next --as lead
daicho task create 'Add --name' --to worker1 --as lead > /dev/null && daicho code sync > /dev/null
echo 'name=$2' >> "$(echo "$XDG_STATE_HOME"/daicho/worktrees/*/worker1)/greet.sh" && daicho task report T1 'The name is in $name' --as worker1 > /dev/null
daicho code sync > /dev/null && daicho verdict T1 ok --as reviewer > /dev/null && daicho code sync > /dev/null
daicho next --as lead
daicho task create 'Add --loud' --accept 'It prints capitals' --accept 'It works with --name' --depends-on T1 --to worker1 --as lead > /dev/null && daicho code sync > /dev/null
daicho send worker1 'Use tr, not sed' --as lead > /dev/null
daicho inbox --as worker1
daicho ask 'Does --loud shout the name too?' --to lead --option yes --option no --as worker1 > /dev/null
daicho next --as lead
{ daicho answer Q1 'Yes, all of it' --as lead; daicho run edit cmd_001 'Keep the default output as it is'; daicho inbox --as lead; daicho inbox --as worker1; } > /dev/null
echo 'loud=1' >> "$(echo "$XDG_STATE_HOME"/daicho/worktrees/*/worker1)/greet.sh" && daicho task report T2 'Added' --as worker1 > /dev/null
daicho code sync > /dev/null && daicho verdict T2 revise --comment 'It is always loud' --as reviewer > /dev/null && daicho code sync > /dev/null
daicho next --as worker1
echo 'loud=$3' >> "$(echo "$XDG_STATE_HOME"/daicho/worktrees/*/worker1)/greet.sh" && daicho task report T2 'Loud only on request' --as worker1 > /dev/null && daicho code sync > /dev/null
daicho next --as reviewer
daicho task diff T2 --since-review
daicho next --as worker2
daicho inbox --as worker2
daicho verdict T2 ok --as reviewer > /dev/null && daicho code sync > /dev/null
daicho next --as lead
