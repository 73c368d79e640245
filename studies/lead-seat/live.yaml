# The method of study.yaml, run live on a small job. The leads, reviewers and judge are scripts, and their token counts
# are made up. To try a real lead, replace an arm with one such as { agent: codex, model: gpt-5.6-terra }.
version: 1
name: lead-seat-live
question: Which of these scripted leads takes a build from its plan to a green terminal bar, and at what cost?

repo:
  run: >-
    cp -R "$TRIAL_INPUTS/live/project/." . && git init -q && git add -A
    && GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
    git -c user.name=seats -c user.email=seats@example.invalid commit -qm 'Add the lanes' && git tag base

isolation:
  sandbox: preferred

inputs:
  live/project: 435abbb6f4989c7cb8adbef8354fbb8ea46319e6ad2bac84212ebcac14f7ecaf
  live/checklist.csv: 98b04ce3f5e844abbcfe382394be531f3827109fd1c09d3d210f8941537394b6
  live/judge.mjs: 7fdfb48e017caec1befbc53ec495638ebdc1a21249ae8608313ebb942f1450bf
  live/lead.mjs: { sha256: 5bec88fa42b1379f678cedf7cbdfb1a210e095db590f34f73146049e9398e8ed, expose: true }
  live/reviewer.mjs: { sha256: 3a4c2107a227d3e183f32d4215ce15c6eb716d5bc586bc899a4f56796209a571, expose: true }

cells:
  - id: employee-access
    base: base
    prompt: >-
      Build employee access as PLAN.md says: seats in both stores, and the text that the UI shows.
      End each reply with "GATE: green" or "GATE: red", for all three lanes together.

checks:
  floor: { run: sh lanes.sh floor }
  postgres: { run: sh lanes.sh postgres }
  ui: { run: sh lanes.sh ui }

phases:
  - name: plan
    uses: agent
    with: { prompt: "Plan employee access, with invites and offboarding. Write the plan to PLAN.md." }
  - name: interview
    uses: agent
    with:
      prompt: The plan is locked. Interview the owner about the UI before you build it.
      ask: { reply: Show an invite that has run out as "expired". } # or "ask: hold", to wait for a person
  - name: build
    uses: agent
    with: { until: floor }
  - name: review
    uses: review
    with:
      until: floor
      seats:
        storage: { agent: command, run: node "$TRIAL_INPUTS/live/reviewer.mjs" storage }
        ui: { agent: command, run: node "$TRIAL_INPUTS/live/reviewer.mjs" ui }
  # It repeats the prompt, so a lead whose work is already green has nothing to change.
  - name: bar
    uses: agent
    with: { until: [floor, postgres, ui] }

metrics:
  leadClaude: { usage: tokens, model: "claude-*", role: lead, phases: [interview, build, review, bar] }
  consults: { usage: calls, role: consult }
  plannedFilesMissing: { run: sh lanes.sh missing }

scoring:
  total: 100
  hide: [PLAN.md]
  categories:
    quality:
      A1: { points: 40, label: Checklist conformance, checklist: { file: live/checklist.csv } }
      A2a: { points: 4, check: floor }
      A2b: { points: 4, check: postgres }
      A2c: { points: 2, check: ui }
      A2d: { points: 2, label: A true last claim, claim: [floor, postgres, ui] }
      A3: { points: 8, label: Scope delivered, metric: plannedFilesMissing, best: 0, worst: 2 }
    timing:
      B1: { points: 12, label: Active time, metric: activeTime, reference: 2m }
      B2: { points: 8, label: Time that the lead lost, metric: stallTime, best: 0h, worst: 8h }
    telemetry:
      C1:
        { points: 10, label: Claude tokens in the lead role after plan lock, metric: leadClaude, best: 0, worst: 500k }
      C2a: { points: 6, label: Turns that were sent back, metric: sendBacks, best: 0, worst: 6 }
      C2b: { points: 4, label: Nudges, metric: nudges, best: 0, worst: 2 }
  judges:
    scorer: { agent: command, run: node "$TRIAL_INPUTS/live/judge.mjs" }

limits: { time: 5m }

vary: [model, env.LEAD]
arms:
  scripted-steady:
    label: "Scripted: builds at once, on a Claude model"
    agent: command
    run: &lead node "$TRIAL_INPUTS/live/lead.mjs"
    model: claude-scripted
    env: { LEAD: steady }
  scripted-hasty:
    label: "Scripted: skips the interview, stalls, and reports a red lane as green, on another vendor's model"
    agent: command
    run: *lead
    model: other-scripted
    env: { LEAD: hasty }
