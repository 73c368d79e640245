name: fleet
question: Which captain gets the job done through its workers?

cells:
  - id: slug
    # FILL IN: the commit to start from, the accepted solution, and the job in prompt.md.
    base: before
    oracle: after
    prompt: { file: prompt.md }

checks:
  acceptance:
    # FILL IN: the command that runs the test files in "$@", and its format: tap, junit, ctrf, libtest or go-test.
    run: node --test --test-reporter=tap "$@"
    format: tap

# A service starts afresh for each attempt, beside the agent, and outlives the agent's turn.
services:
  fleet:
    # FILL IN: how your fleet starts, how to tell that it is up, and what to keep of it.
    run: sh "$TRIAL_INPUTS/fleet.sh"
    ready: { run: test -f "$TRIAL_STATE/workers.json" } # Or { http: "http://127.0.0.1:$TRIAL_PORT/health" }
    harvest: cp "$TRIAL_STATE/workers.json" "$TRIAL_OUT"

phases:
  - uses: agent
  - uses: await-quiescence
    with:
      startWithin: 10s
      quietFor: 2s # Longer than any pause within the job.
      # FILL IN: where work under way shows. Each probe is a file, a command or an address that yields a JSON list.
      probes:
        workers: { file: workers.json, status: state, settled: [idle, done], blocked: [blocked] }
        # runs: { http: "http://127.0.0.1:$TRIAL_PORT/runs", bearer: TRIAL_TOKEN, path: runs }

arms:
  # FILL IN: the captains to compare, in place of the scripted one.
  # terra: { agent: codex, model: gpt-5.6-terra }
  scripted:
    label: "Scripted: hands a fixed answer to a scripted worker, and ends its turn"
    agent: command
    run: |
      cat > "$TRIAL_STATE/draft" <<'END'
      echo "export const slug = (title) => title.toLowerCase().replace(/ +/g, '-');" > slug.mjs
      END
      mv "$TRIAL_STATE/draft" "$TRIAL_STATE/job.sh"

limits: { time: 2h }

inputs:
  fleet.sh: { expose: true } # A service sees only what the agent sees.
  prompt.md:
  sample-repo.sh:
