# Claude Code. docs/configuration.md explains each key.
version: "2.1.358"
launch: [claude]
private_variables: [ANTHROPIC_, CLAUDE]
model_args: [--model, "{model}"]
allow_args: ["--allowedTools=Bash({command}:*)", --allowedTools=mcp__daicho]
# An absolute path in a rule starts with two slashes.
read_folder_args: ["--allowedTools=Read(/{folder}/**)"]
local_files: [.claude/settings.local.json]
unattended_args: [--dangerously-skip-permissions]
permission_flags:
  - --dangerously-skip-permissions
  - --allow-dangerously-skip-permissions
  - --permission-mode VALUE
  - --allowedTools|--allowed-tools VALUE...
  - --disallowedTools|--disallowed-tools VALUE...
  - --tools VALUE...
  - --add-dir VALUE...
unattended_flags: [--permission-mode bypassPermissions]
# It may overwrite its arguments.
unattended: {below: '^\s*\S* ?bypass permissions on'}
prompt_args: [--, "{prompt}"]
conversations:
  resume_args: [--resume, "{id}"]
  new_args: [--session-id, "{id}"]
  home: .claude
  home_variable: CLAUDE_CONFIG_DIR
  record: projects/*/{id}.jsonl
  subagent_records: projects/*/{id}/subagents/**/agent-*.jsonl
  usage: claude
  process_file: sessions/{pid}.json
instructions: CLAUDE.md
instruction_lookup: {fallback: AGENTS.md, import: "@{file}"}
reset: /clear
# `/model NAME` would save the name as the user's default.
switch_model: relaunch
exit: /exit
composer:
  top: '^─{3,}'
  bottom: '^─{3,}'
  prompt: '^❯'
  rows_above: 3
busy:
  # A narrow pane cuts the footer anywhere.
  below: 'esc to i|· e(s(c( (t(o ?)?)?)?)?)?…'
  above: '^[·✢✳✶✻✽*] [A-Z][^ ]*…'
dialog:
  above: '^\s*Send or clear your message'
  screen: '(?i)esc to cancel|enter to (confirm|continue)|do you want to proceed'
unknown:
  # Cut before the place where the busy marker would stand.
  below: '^\s*[⏵⏸][^·]*(· ?)?…$'
background:
  below: '(^|·)\s*\d+ (shell|monitor|background task|(local |background )?agent)s?( ·|…|$)'
  above: '^\S Waiting for \d+ background|· \d+ \w+ still running'
# In vim mode the footer has no busy marker, and there is no spinner while text streams.
hides_busy: {below: '^\s*-- [A-Z]+'}
limit:
  notice: '^\s*([∷⎿●⏺⚠]\W*)?(API Error:.{0,40}(429|[Rr]ate.limit)|You.ve (hit|reached) your .{0,30}limit|You.re out of .{0,12}usage|(Claude (AI )?usage|Usage|Session|Weekly|5-hour) limit reached|Continuing automatically)'
  turn: '^[❯●⏺]'
  resumes: '(?i)continuing automatically'
hooks: {format: claude, file: .claude/settings.json}
mcp: {format: json, file: .mcp.json}
