name: compare
question: Which agent passes our hidden tests?

# FILL IN: your tasks, or let "fairtrial mine" find them. It takes six to tell two arms apart.
cells:
  - id: slug
    base: before # The commit that the agent starts from.
    oracle: after # The accepted solution. The tests that it changes are hidden, and decide.
    prompt: { file: prompt.md }
    tags: { difficulty: low }

checks:
  acceptance:
    # FILL IN: the command that runs the test files in "$@", and its format: tap, junit, ctrf, libtest or go-test.
    run: node --test --test-reporter=tap "$@"
    format: tap

arms:
  oracle: { agent: oracle } # Controls: the first must pass every cell, and the second none.
  noop: { agent: noop }
  # FILL IN: the agents to compare, in place of the scripted one.
  # luna: { agent: codex, model: gpt-5.6-luna, effort: low }
  # terra: { agent: codex, model: gpt-5.6-terra, effort: low }
  scripted:
    label: "Scripted: writes a fixed answer"
    agent: command
    run: echo "export const slug = (title) => title.toLowerCase().replace(/ +/g, '-');" > slug.mjs

# vary: [model] # Any other difference between arms is then an error.
repeats: 1
limits: { time: 45m }
# budget: { cost: 50 } # US dollars, for the whole run.

inputs:
  prompt.md:
  sample-repo.sh:
