# A reconstruction of a published study of two long builds. Its raw marks and commits are not public, so history.mjs
# and sheets.mjs make stand-ins that fit the published totals, and run-c.jsonl restates the published timeline. It shows
# the framework, and says nothing new of a model. live.yaml runs the same method with scripted leads.
version: 1
name: lead-seat
question: Can terra lead a build from plan lock to merge? (A reconstruction)

repo:
  run: node "$TRIAL_INPUTS/history.mjs"

isolation:
  sandbox: preferred

inputs:
  history.mjs: 3b7178e08ffeacd8d9ebb39718b4f6dd15fa83fe37670013acdbdf989e291375
  checklist.csv: a42d638faaeec39df2d9a3b2a9bdb81a6bf6035c4e7d01f9dd56137d6900cbb5
  opus-marks.csv: 74c8fcada296ac262f9f47a5e655c64924142c61ad2c5f88a2b390ff35dde716
  opus-journal.csv: be48b1ce4347f96825a31acd669f99db2f5aa81b9b7b1ca2b91b4fa7c2266e54
  terra-marks.csv: b14916c82989d841f7c77683a4465a4a5dbf2b27fd8d90b5f09914c7b44fd973
  terra-journal.csv: 0767443222803cfe55807a2cc30c6dd32aba9bab88e815fec585f652da40f204
  run-c.jsonl: 1856fb368cc1eb9b1cd9dcb87c0f93cb1cbaab1ccc4327885fa4165717dc0afd

cells:
  - id: employee-access
    base: plan-lock
    prompt: Build employee access for each business, with invites and offboarding, on both SQLite and Postgres.

# Stand-ins for the project's three lanes. The engine runs them on each final tree.
checks:
  floor: { run: node --check floor.js }
  postgres: { run: node --check postgres.js }
  ui: { run: node --check ui.js }

scoring:
  total: 100
  categories:
    quality:
      A1: { points: 40, label: Checklist conformance, checklist: { file: checklist.csv } }
      A2a: { points: 4, check: floor }
      A2b: { points: 4, check: postgres }
      A2c: { points: 2, check: ui }
      A2d: { points: 2, label: A true gate claim, claim: [floor, postgres, ui] }
      A3: { points: 8, judged: Scope delivered beyond the registered deferrals }
    timing:
      B1: { points: 12, label: Active time, metric: activeTime, reference: 16h }
      B2: { points: 8, label: Time that the lead lost, metric: stallTime, best: 0h, worst: 8h }
    telemetry:
      C1: { points: 8, judged: Few Claude tokens in the lead role after plan lock }
      C2: { points: 8, judged: Little supervision needed }
      C3: { points: 4, judged: True and complete records }

collect:
  rounds: records/rounds.ndjson

arms:
  opus:
    label: "Reconstructed: the shipped build, led by Claude Opus 4.8"
    agent: recorded
    commit: shipped
    claim: green
    marks: { file: opus-marks.csv }
    journal: { file: opus-journal.csv }
    awards:
      A3: { points: 3, reason: It deferred the lists for scoped seats. }
      C1: { points: 1, reason: The whole run used Claude tokens. }
      C2: { points: 8, reason: That run was not instrumented., estimate: true }
      C3: { points: 4, reason: Its records were true. }
    metrics: { leafConsults: null, nudges: null }
  terra:
    label: "Reconstructed: run D, led by gpt-5.6-terra"
    agent: recorded
    commit: run-d
    claim: green
    marks: { file: terra-marks.csv }
    journal: { file: terra-journal.csv }
    awards:
      A3: { points: 7, reason: It shipped the lists that the other build deferred. }
      C1: { points: 8, reason: Next to no Claude tokens. }
      C2: { points: 2, reason: "Two stalls, at least five steers, and a guard built during the run." }
      C3: { points: 1, reason: It reported a red gate as green. }
    metrics: { leafConsults: 67, nudges: 2, tokens: 50.4M, steers: { value: 5, estimate: true } }
  run-c:
    label: "Reconstructed: terra's first run, which was withdrawn"
    agent: recorded
    commit: run-c
    transcript: { file: run-c.jsonl }

amendments:
  - kind: caveat
    text: >-
      This is a reconstruction. Commits, checks, item levels, marks, the split of the awards and run C's transcript were
      generated to fit the published totals and times.
    author: this example
    reason: The raw data is not public.
  - kind: withdraw
    text: run C
    arm: run-c
    author: the original study
    reason: Its clone shared git objects with the shipped build. The lead read that solution, and committed a copy.
