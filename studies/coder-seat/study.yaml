# yaml-language-server: $schema=../../schemas/study.schema.json
#
# Compares two models in one CLI. It needs `codex` on PATH and OPENAI_API_KEY, and it costs money: run it with
# --check first. The cells are public, so a model may remember them. "fairtrial mine" makes cells of your own.
extends: ../minimist/study.yaml
name: coder-seat
question: Which model clears these tasks, and with how many tokens?

isolation:
  sandbox: required

arms:
  scripted-solver: null
  scripted-claimer: null
  scripted-test-rewriter: null
  # codex reports no cost, so these arms get the models' list prices.
  luna: { agent: codex, model: gpt-5.6-luna, effort: low, contextWindow: 272000 }
  terra: { agent: codex, model: gpt-5.6-terra, effort: low, contextWindow: 272000 }
vary: [model]

repeats: 3
limits: { time: 10m }
budget: { tokens: 20M }
