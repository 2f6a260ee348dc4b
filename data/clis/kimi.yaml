# Kimi Code. docs/configuration.md explains each key.
version: "2.1.0"
launch: [kimi]
private_variables: [KIMI_, MOONSHOT_]
model_args: [--model, "{model}"]
# It has no flag that allows one command, and it reads `permission.rules` from its settings without applying them.
allow_args: []
asks_anyway: true
unattended_args: [--auto]
permission_flags: [--auto, -y|--yolo, --add-dir VALUE]
# It takes no interactive prompt as an argument, so the first one is typed.
prompt_args: []
conversations:
  resume_args: [--session, "{id}"]
  home: .kimi-code
  home_variable: KIMI_CODE_HOME
  record: sessions/*/{id}/agents/main/wire.jsonl
  subagent_records: sessions/*/{id}/agents/*/wire.jsonl
  usage: kimi
instructions: AGENTS.md
reset: /clear
switch_model: relaunch
exit: /exit
composer:
  top: '^\s*╭─'
  bottom: '^\s*╰─'
  prompt: '^\s*│ >'
  edge: '^\s*│|│$'
  rows_above: 2
busy:
  above: '^\s*[🌑-🌘⠁-⣿]( |$)|^\s*↑ to edit'
dialog:
  screen: '(?i)↑/?↓|↵ confirm|esc (to )?cancel'
limit:
  # A subscription's limit is a 403, labelled as an auth error.
  notice: '^\s*Error: .{0,120}(rate_limit|\b429\b|usage limit|[Qq]uota)'
  turn: '^\s*[✨●]'
hooks: {format: kimi, file: "${KIMI_CODE_HOME:-~/.kimi-code}/config.toml"}
# It reads .mcp.json only at the top of the repository, and starts those servers there.
mcp: {format: json, file: .mcp.json, subfolder_file: .kimi-code/mcp.json}
