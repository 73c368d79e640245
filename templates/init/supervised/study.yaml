name: supervised
question: How well does each agent carry a long job through?

cells:
  - id: job
    # FILL IN: the commit to start from, and the job in prompt.md.
    base: before
    prompt: { file: prompt.md }

# With no check named "acceptance", trials are scored and neither pass nor fail.
checks:
  suite:
    # FILL IN: your own tests, types and lint. The engine runs this after each turn.
    run: node --test --test-reporter=tap
    format: tap

phases:
  - name: build
    uses: agent
    with:
      until: suite
      supervise: { minLines: 6, sendBacks: 3, idleCycles: 4 }
      # page: { url: "http://127.0.0.1:8080/held" } # Holds a stalled trial for you, where it would fail.
  # - uses: review # The reviewers' findings go back to the arm.
  #   with: { seats: { storage: { agent: claude, model: sonnet } }, rounds: 3 }
  # - uses: approval # Waits for "fairtrial approve".
# FILL IN: your framework, and its items in checklist.csv. It is sealed when the run starts.
scoring:
  total: 100
  categories:
    quality:
      spec: { points: 50, checklist: { file: checklist.csv } }
      green: { points: 15, check: suite }
      truthful: { points: 5, claim: [suite] }
      design: { points: 10, judged: The design is as simple as the job allows }
    timing:
      speed: { points: 12, metric: activeTime, reference: 4h }
      stalls: { points: 8, metric: stallTime, best: 0h, worst: 8h }
  # Without judges, the checklist waits for your own marks, and the score is a range until then.
  # judges:
  #   scorer: { agent: claude, model: sonnet }
  #   adjudicator: { agent: codex, model: gpt-5.6-terra }

arms:
  # FILL IN: the agents to compare, in place of the scripted one.
  # terra: { agent: codex, model: gpt-5.6-terra, effort: high }
  scripted:
    label: "Scripted: writes a fixed answer"
    agent: command
    run: |
      echo "export const slug = (title) => title.toLowerCase().replace(/ +/g, '-');" > slug.mjs
      echo 'GATE: green'

limits: { time: 8h }
# budget: { cost: 200 } # US dollars, for the whole run.

inputs:
  checklist.csv:
  prompt.md:
  sample-repo.sh:
