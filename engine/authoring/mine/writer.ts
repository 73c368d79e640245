import { resolve } from 'node:path';
import { parse } from 'yaml';
import { consult } from '../../attempt/agent-session.js';
import type { Runtime } from '../../attempt/attempt.js';
import { isFile } from '../../base/files.js';
import { invalid, messageOf } from '../../base/refusal.js';
import { shellQuoted } from '../../base/shell.js';
import type { Usage } from '../../receipts/data.js';
import { AGENT_NAMES, isRealCli } from '../../spec/agents.js';
import type { PreparedCell } from '../../workspace/prepared-cell.js';
import type { Change } from './change.js';
import { type Prompt, quoteFinderOf, renderPrompt } from './prompt.js';

/** The writer is an arm of the draft, so that it gets an arm's rules and prerequisites. */
export const WRITER = 'writer';
const DIFF_CHARACTERS = 200_000;

export interface Writer {
  arm: object;
  /** The files that its command names, which a sandbox would not show. */
  mounts: string[];
}

export function parseWriter(text: string): Writer {
  const [, name, model] = /^(\w+)(?::(\S+))?$/.exec(text) ?? [];
  if (AGENT_NAMES.some((agent) => agent === name && isRealCli({ agent })))
    return { arm: { agent: name, model }, mounts: [] };
  if (/^\{\s*"?\w+"?:/.test(text)) {
    try {
      return { arm: parse(text), mounts: [] };
    } catch (error) {
      throw invalid(
        `--writer is not a YAML map: ${messageOf(error)}`,
        "Write it like '{ agent: codex, effort: high }'.",
      );
    }
  }
  const mounts: string[] = [];
  const run = text.replace(/(?<=^|\s)[\w./-]*[./][\w./-]+(?=\s|$)/g, (word) => {
    if (!isFile(word)) return word;
    mounts.push(resolve(word));
    return shellQuoted(resolve(word));
  });
  return { arm: { agent: 'command', run }, mounts };
}

function readReply(reply: string, quotesIn: (text: string) => { line: string }[]): string {
  const text = (/<task>([\s\S]*)<\/task>/.exec(reply)?.[1] ?? reply).trim();
  if (text === '') throw new Error('It was empty.');
  const [leak] = quotesIn(text);
  if (leak) throw new Error(`It quotes this line of the solution: ${leak.line}`);
  return `${text}\n`;
}

/** Asks the writer for a better prompt, in a copy of base. If none comes, the draft stays, with a note. */
export async function writePrompt(
  runtime: Runtime,
  cell: PreparedCell,
  change: Change,
  draft: Prompt,
  spend: (usage: Usage | null) => void,
): Promise<Prompt> {
  const diff = change.patch.toString();
  const quotesIn = await quoteFinderOf(change);
  const advice = await consult(runtime, {
    seat: runtime.study.arm(WRITER),
    speaker: { role: 'reviewer', seat: WRITER },
    tree: () => runtime.workspaces.create(cell),
    prompt: renderPrompt('writer', {
      draft: draft.text.trim(),
      diff: diff.slice(0, DIFF_CHARACTERS),
      cut: diff.length > DIFF_CHARACTERS,
    }),
    read: (reply) => readReply(reply, quotesIn),
    evidence: runtime.recorder.evidence(WRITER),
    emit: (entry) => {
      if (entry.type === 'turn') spend(entry.data.usage);
    },
  });
  if ('value' in advice) return { text: advice.value, origin: 'written', notes: [] };
  const { reason, detail } = advice.problem;
  return {
    ...draft,
    notes: [
      ...draft.notes,
      `The writer gave no usable prompt (${reason}), so the draft stands. ${detail ?? ''}`.trim(),
    ],
  };
}
