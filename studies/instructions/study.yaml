# yaml-language-server: $schema=../../schemas/study.schema.json
#
# Compares two AGENTS.md files for one model. It needs `codex` on PATH and OPENAI_API_KEY, and it costs money: run
# it with --check first.
extends: ../minimist/study.yaml
name: instructions
question: Does a longer AGENTS.md help the agent, and what does it cost in tokens?

isolation:
  sandbox: required

arms:
  scripted-solver: null
  scripted-claimer: null
  scripted-test-rewriter: null
  terse:
    <<: &agent { agent: codex, model: gpt-5.6-luna, effort: low, contextWindow: 272000 }
    files:
      AGENTS.md: { file: terse.md }
  thorough:
    <<: *agent
    files:
      AGENTS.md: { file: thorough.md }
vary: [files]

repeats: 3
limits: { time: 10m }
budget: { tokens: 20M }
inputs:
  terse.md: dc063ee89857df33bc56b2a1a3a05e8e1b5d4a0a70c2cf3c86ee089757aea3aa
  thorough.md: 8ca63a68cdea029a878fcd2b169a9683ad18ca49a6424f00673dcc320fa76fdc
