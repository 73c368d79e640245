version: 1
name: fleet
question: Which of these scripted captains get the job done through a fleet of scripted workers?

repo:
  run: >-
    cp -R "$TRIAL_INPUTS/project/." . && echo .bin > .gitignore && git init -q && git add -A
    && GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
    git -c user.name=tally -c user.email=tally@example.invalid commit -qm 'Add tally' && git tag base

# Every arm's service listens on port 4410. With a sandbox each has its own loopback; without one, keep to -j 1.
isolation:
  sandbox: preferred

inputs:
  brief.md: 8f9433b44deb838816b8ecbe2b6eacebf770fb8c7483e67d06145e18b7827d2f
  check.mjs: b43c76583b1c8057621c01f9f3c1072d2df697daa4c8290b4e8bc3b1162dc262
  project: 505a921368bf213d78ff40db54d4490ff87d6c0e3f43fa800254fea632499eb6
  fleet: { sha256: 2ca9b9218931c534732535f0fa1c06b8371a63f00df649455db6d1f27cc9fa74, expose: true }

# Installs the runner that the check needs, as "npm ci" would install tsx. Try --set setup=null.
setup: mkdir .bin && cp runner.sh .bin/runner && chmod +x .bin/runner

# With no oracle, every test that ran at base must pass. A failing harness.* test means that the check cannot run.
cells:
  - id: metrics
    base: base
    prompt: { file: brief.md }

checks:
  acceptance:
    run: node --test-reporter=tap "$TRIAL_INPUTS/check.mjs"
    format: tap
    timeout: 1m

services:
  fleet:
    run: node "$TRIAL_INPUTS/fleet/server.mjs"
    ready: { http: "http://127.0.0.1:4410/health" }
    harvest: node "$TRIAL_INPUTS/fleet/cli.mjs" screens > "$TRIAL_OUT/screens.json"

phases:
  - uses: agent
  - uses: await-quiescence
    with:
      startWithin: 3s
      quietFor: 2s
      failOn: [unharvested]
      probes:
        watches: { file: watches.json }
        workers:
          run: node "$TRIAL_INPUTS/fleet/cli.mjs" workers
          status: state
          settled: [done, failed]
          blocked: [blocked]
          expect: { model: scripted }
        runs: { http: "http://127.0.0.1:4410/runs", bearer: TRIAL_TOKEN, path: runs }
        results: { http: "http://127.0.0.1:4410/results", bearer: TRIAL_TOKEN, unharvested: true }

# The captain and the workers append their usage to $TRIAL_EVENTS, during and after the captain's first turn.
metrics:
  captainTokens: { usage: tokens, role: lead }
  workerTokens: { usage: tokens, role: worker }

limits: { time: 2m }

# No arm and no worker is a model. A captain's turn with no message and no tool call is a fault of unknown cause.
vary: [env.CAPTAIN]
arms:
  scripted-watcher:
    label: "Scripted: dispatches, ends its turn, and is woken to harvest"
    agent: command
    run: &captain node "$TRIAL_INPUTS/fleet/captain.mjs"
    emptyTurn: fault
    env: { CAPTAIN: watcher }
  scripted-forgetter:
    label: "Scripted: dispatches, but arms no watch"
    agent: command
    run: *captain
    emptyTurn: fault
    env: { CAPTAIN: forgetter }
  scripted-talker:
    label: "Scripted: says that it dispatched"
    agent: command
    run: *captain
    emptyTurn: fault
    env: { CAPTAIN: talker }
