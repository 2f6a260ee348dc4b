# OpenCode 1, from npm's opencode-ai. docs/configuration.md explains each key.
version: "1.19.5"
launch: [opencode]
private_variables: [OPENCODE]
model_args: [--model, "{model}"]
model_needs_provider: true
# By default it runs any command. These rules follow the user's, and the last match decides.
# It merges rules by key, so a plain `bash` here would replace the user's `bash: ask`.
allow_variable:
  name: OPENCODE_PERMISSION
  entries:
    - ["bash*", "daicho *", ask]
    - ["bash*", "{command} *", allow]
    - ["daicho_*", allow]
    - ["external_directory*", "{folder}/*", allow]
unattended_args: [--auto]
permission_flags: [--auto|--yolo|--dangerously-skip-permissions, --agent VALUE]
prompt_args: [--prompt, "{prompt}"]
conversations:
  resume_args: [--session, "{id}"]
  home: .local/share
  home_variable: XDG_DATA_HOME
  database:
    file: opencode/opencode.db
    exists: select 1 from session where id = :id
    begun_with: >-
      select id from session
      where parent_id is null and directory = :folder and time_created >= :since
        and exists (select 1 from part where session_id = session.id and instr(data ->> 'text', :prompt))
    # `--session` overrides `--model` with the model of the last prompt.
    fixed_model: >-
      select (data ->> '$.model.providerID') || '/' || (data ->> '$.model.modelID') from message
      where session_id = :id and data ->> 'role' = 'user' order by time_created desc limit 1
    subagents: >-
      with recursive below(id) as (
        select id from session where parent_id = :id
        union select session.id from session join below on parent_id = below.id)
      select id from below
    # A reply has its row from the start, and gets its tokens when it ends.
    replies: >-
      select time_created as at, (data ->> 'providerID') || '/' || (data ->> 'modelID') as model,
        data ->> '$.tokens.input' as input, (data ->> '$.tokens.output') + (data ->> '$.tokens.reasoning') as output,
        data ->> '$.tokens.cache.read' as cache_read, data ->> '$.tokens.cache.write' as cache_write
      from message
      where session_id = :id and time_created > :after and data ->> 'role' = 'assistant'
        and coalesce(data ->> 'finish', data ->> '$.time.completed') is not null
instructions: AGENTS.md
instruction_lookup: {fallback: CLAUDE.md}
reset: /new
switch_model: relaunch
exit: /exit
longest_paste: 150
composer:
  # The rows of its command menu have one space after the bar.
  prompt: '^\s*┃(  |$)'
  padding: '^\s*┃$'
  bottom: '^\s*╹▀+'
  edge: '^\s*┃'
  sidebar: true
  placeholder: '^Ask anything(…|\.\.\.)\s+"[^"]*"$'
  placeholder_means_idle: true
  shows_cursor: true
busy:
  below: '^\s*([⬝■]{2}|\[⋯)|esc (again to )?interrupt'
dialog:
  # In shell mode, a wake-up would be run as a command.
  below: '^\s*┃  Shell$'
  screen: '△ |enter (confirm|submit|toggle)|esc (dismiss|cancel)|\S {2,}esc$'
limit:
  # It retries a 429 five times, with the pauses that the provider asks for, and then shows the error in a box.
  notice: '^\s*┃.{0,160}(\b429\b|(?i:(usage|rate).limit|quota|too many requests|usage exceeded))|^\s*[⬝■\[].*\[retrying in (\d+[mh]|~)'
  edge: '^\s*┃'
  turn: '^\s*┃|^ {5}[^\s▣]|· interrupted$'
  resumes: '\[retrying in'
mcp:
  format: jsonc
  file: opencode.json
  entries:
    # It would add this itself, which would then be in a worktree's snapshot.
    - [$schema, "https://opencode.ai/config.json"]
    - [mcp, daicho, {type: local, command: ["{program}", mcp]}]
