# Codex. docs/configuration.md explains each key.
version: "0.177.3"
# With its shared daemon, every pane's tools would get the first pane's environment, and so its identity.
# A login shell would set PATH anew, and may lose daicho from it.
launch: [codex, --no-daemon, -c, allow_login_shell=false]
private_variables: [OPENAI_, CODEX_]
model_args: [--model, "{model}"]
# The default sandbox already lets daicho write to the workspace.
allow_args: []
write_folder_args: [--add-dir, "{folder}"]
unattended_args: [--dangerously-bypass-approvals-and-sandbox]
permission_flags:
  - --dangerously-bypass-approvals-and-sandbox|--yolo
  - -s|--sandbox VALUE
  - -a|--ask-for-approval VALUE
  - --approve-for-me
  - --dangerously-bypass-hook-trust
  - --add-dir VALUE
unattended_flags: [-s danger-full-access -a never]
prompt_args: ["{prompt}"]
conversations:
  resume_args: [resume, "{id}", --no-daemon]
  home: .codex
  home_variable: CODEX_HOME
  record: sessions/*/*/*/rollout-????-??-??T??-??-??-{id}.jsonl
  subagent_records: sessions/*/*/*/rollout-????-??-??T??-??-??-{subagent}.jsonl
  usage: codex
  open_file: sessions/*/*/*/rollout-????-??-??T??-??-??-{id}.jsonl
  subagent: '"source":{"subagent"'
instructions: AGENTS.md
# The limit is its `project_doc_max_bytes`.
instruction_lookup: {overrides: [AGENTS.override.md], limit: 32768}
# `/new` opens a worktree menu in a git repository.
reset: /clear
# `/clear` would undo `/model NAME`.
switch_model: relaunch
exit: /exit
composer:
  top: '^─{3,}'
  bottom: '^─{3,}'
  prompt: '^›'
  placeholder: '^Ask Codex to do anything$'
  shows_cursor: true
  rows_above: 6
busy:
  title: '^[⠁-⣿]'
  below: 'esc to i'
  above: '^\S [^(]*\((\d+[hms] ?)+• esc to i|^\S Messages to be submitted after'
dialog:
  title: '^(\[.*\] )?Action Required'
  below: '^\s*Browsing transcript'
  screen: '(?i)enter (to )?(confirm|continue|select)|esc (to cancel|back|skip)'
background:
  above: '^\s*\d+ background terminals? running'
  below: '\d+ background terminals? running'
limit:
  notice: '^■ .{0,80}(usage limit|[Rr]ate limit|429|[Qq]uota|out of credits)'
  turn: '^(• |› \D)'
hooks: {format: claude, file: .codex/hooks.json}
mcp: {format: toml, file: .codex/config.toml}
