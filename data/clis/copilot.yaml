# GitHub Copilot CLI. docs/configuration.md explains each key.
version: "1.0.102"
launch: [copilot]
private_variables: [COPILOT_]
model_args: [--model, "{model}"]
# Its rules allow a program whole: `shell(daicho next:*)` matches nothing. It does ask about a program's full path.
allows_by_name: true
allow_args: ["--allow-tool=shell(daicho:*)", --allow-tool=daicho]
unattended_args: [--yolo]
permission_flags:
  - --yolo|--allow-all
  - --allow-all-tools
  - --allow-all-paths
  - --allow-all-urls
  - --allow-tool VALUE...
  - --deny-tool VALUE...
  - --allow-url VALUE...
  - --deny-url VALUE...
  - --available-tools VALUE...
  - --excluded-tools VALUE...
  - --add-dir VALUE
  - --disallow-temp-dir
  - --assisted-approval
unattended_flags: [--allow-all-tools --allow-all-paths --allow-all-urls]
prompt_args: [-i, "{prompt}"]
conversations:
  resume_args: ["--resume={id}"]
  new_args: ["--session-id={id}"]
  home: .copilot
  home_variable: COPILOT_HOME
  record: session-state/{id}/events.jsonl
  usage: copilot
  open_file: session-state/{id}/inuse.*.hold
instructions: .github/copilot-instructions.md
# Releases without `/clear` need `reset: relaunch`.
reset: /clear
switch_model: relaunch
exit: /exit
composer:
  top: '^─{3,}'
  bottom: '^─{3,}'
  prompt: '^❯'
  hint: ' \[[^\]]*\]$'
  shows_cursor: true
busy:
  below: '^\s*[○◎◉●]'
dialog:
  screen: '(?i)to navigate|enter (to )?select|esc (to )?cancel'
limit:
  notice: '^\s*✗ .{0,160}(\b429\b|(usage|rate|weekly|session) limit|[Qq]uota)'
  turn: '^\s*(● |❯ \D)'
hooks: {format: copilot, file: "{repository}/.github/hooks/daicho.json"}
mcp: {format: json, file: .mcp.json}
