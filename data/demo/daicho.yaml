# The demo's team. Its agents are scripted stand-ins: no model is involved.
preset: team
language: en
agents:
  lead: {role: lead, cli: stand-in}
  reviewer: {role: reviewer, cli: stand-in}
  worker1: {role: worker, cli: stand-in, persona: builder_v1}
  worker2: {role: worker, cli: stand-in, persona: tester_v1}
clis:
  stand-in:
    launch: [daicho, demo, --stand-in]
    prompt_args: ["{prompt}"]
    composer: {top: '^─{3,}', bottom: '^─{3,}', prompt: '^>'}
    busy: {below: '^working'}
code:
  checks:
    test: sh check.sh
