import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseTranscript, type TranscriptEvent } from '../../agents/transcript.js';
import { listOf } from '../../base/text.js';
import type { Usage } from '../../receipts/data.js';
import { type RunState, trialKey } from '../../receipts/state.js';
import type { Store } from '../../receipts/store.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import type { Exported } from './types.js';

/* Transcripts in the Agent Trajectory Interchange Format, which Harbor defines. What is unknown is left out. */

const VERSION = 'ATIF-v1.7';

/** Its count of prompt tokens includes those that were read from or written to the cache. */
function tokensOf({ input, cacheRead, cacheWrite, output, cost }: Usage) {
  const whole = (count: number | null) => (count === null ? undefined : Math.round(count));
  const prompt = input === null || cacheRead === null || cacheWrite === null ? null : input + cacheRead + cacheWrite;
  return { prompt: whole(prompt), completion: whole(output), cached: whole(cacheRead), cost: cost ?? undefined };
}

function stepOf(event: TranscriptEvent, id: number) {
  switch (event.type) {
    case 'prompt':
      return { source: 'user', message: event.text, extra: { kind: event.kind } };
    case 'reply':
      return { source: 'agent', message: event.text };
    case 'tool': {
      const { tool, command, cwd, paths, output, failed } = event;
      const call = { tool_call_id: `call-${id}`, function_name: tool, arguments: { command, cwd, paths } };
      const result = { source_call_id: call.tool_call_id, content: output ?? undefined, extra: failed && { failed } };
      return { source: 'agent', message: '', tool_calls: [call], observation: { results: [result] } };
    }
    case 'usage': {
      const { prompt, completion, cached, cost } = tokensOf(event);
      const metrics = { prompt_tokens: prompt, completion_tokens: completion, cached_tokens: cached, cost_usd: cost };
      return { source: 'agent', message: '', model_name: event.model, metrics, extra: { role: event.role } };
    }
    case 'fault':
      return { source: 'system', message: `A fault, ${event.reason}. ${event.text ?? ''}`.trim() };
    case 'refusal':
      return { source: 'system', message: `The sandbox refused a connection to ${event.host}.` };
    default:
      return { source: 'system', message: event.text };
  }
}

function trajectoryOf(results: Results, trial: TrialResult, events: TranscriptEvent[], version = 'unknown') {
  const { cell, arm, repeat, outcome, reason, flags, usage, metering } = trial;
  const { agent, kind, models, settings } = results.arms[arm] ?? {};
  const total = usage && tokensOf(usage);
  return {
    schema_version: VERSION,
    session_id: `${results.run.id}/${trialKey(trial)}`,
    agent: { name: agent, version, model_name: settings?.model ?? models?.[0], extra: { arm, kind } },
    notes: kind === 'scripted' ? 'The agent is a script.' : undefined,
    steps: events.map((event, index) => {
      const step = stepOf(event, index + 1);
      return { step_id: index + 1, timestamp: event.at, ...step, extra: { turn: event.turn, ...step.extra } };
    }),
    final_metrics: {
      ...(metering.tokensKnown && {
        total_prompt_tokens: total?.prompt,
        total_completion_tokens: total?.completion,
        total_cached_tokens: total?.cached,
      }),
      total_cost_usd: metering.costKnown ? total?.cost : undefined,
      total_steps: events.length,
    },
    extra: { study: results.study.name, cell, arm, repeat, outcome, reason, flags },
  };
}

/** Writes `CELL/ARM/REPEAT/trajectory.json` for the last attempt of each trial that has a transcript. */
export function writeTrajectories(
  store: Store,
  state: RunState,
  results: Results,
  trials: TrialResult[],
  out: string,
): Exported {
  const files: string[] = [];
  const silent = new Set<string>();
  for (const trial of trials) {
    const last = state.trials.get(trialKey(trial))?.attempts.at(-1);
    const events = last?.transcript ? parseTranscript(store.read(last.transcript).toString()) : [];
    if (events.length === 0) {
      silent.add(trial.arm);
      continue;
    }
    const version = last?.turns.findLast(({ role, version }) => role === 'arm' && version)?.version;
    const file = join(trialKey(trial), 'trajectory.json');
    mkdirSync(dirname(join(out, file)), { recursive: true });
    writeFileSync(join(out, file), `${JSON.stringify(trajectoryOf(results, trial, events, version), null, 2)}\n`);
    files.push(file);
  }
  const notes = silent.size > 0 ? [`Left out, since they have no transcript: trials of ${listOf([...silent])}.`] : [];
  return { text: '', trials: files.length, notes, files };
}
