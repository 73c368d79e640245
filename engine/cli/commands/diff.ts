import type { Command } from 'commander';
import { isRecord, type Json } from '../../base/json.js';
import { oneLine } from '../../base/text.js';
import { diffStudies, type StudyChange } from '../../index.js';
import { EXIT } from '../exit.js';
import { addCommand } from '../options.js';
import { answer, type JsonFlag } from '../output.js';

/** An added or removed cell has every key, and most say nothing. */
const unlessEmpty = (key: string, value: unknown) =>
  /^\D/.test(key) && typeof value === 'object' && Object.keys(value ?? {}).length === 0 ? undefined : value;

function show(value: Json): string {
  const isFile = isRecord(value) && typeof value.file === 'string' && typeof value.sha256 === 'string';
  return isFile
    ? `${value.file} (${String(value.sha256).slice(0, 12)})`
    : oneLine(JSON.stringify(value, unlessEmpty), 400);
}

function describe({ path, before, after, diff }: StudyChange): string {
  if (before === null) return `+ ${path}: ${show(after)}`;
  if (after === null) return `- ${path}: ${show(before)}`;
  if (diff !== undefined) {
    const files = isRecord(before) && isRecord(after) ? ` ${show(before)} -> ${show(after)}` : '';
    return `~ ${path}:${files}\n${diff.replaceAll('\r', '^M').replace(/^/gm, '    ')}`;
  }
  if (!Array.isArray(before) || !Array.isArray(after) || before.length + after.length < 10) {
    return `~ ${path}: ${show(before)} -> ${show(after)}`;
  }
  const [old, fresh] = [new Set(before.map(show)), new Set(after.map(show))];
  const lines = [
    ...[...old].filter((item) => !fresh.has(item)).map((item) => `    -${item}`),
    ...[...fresh].filter((item) => !old.has(item)).map((item) => `    +${item}`),
  ];
  return [`~ ${path}:${lines.length === 0 ? ` ${show(before)} -> ${show(after)}` : ''}`, ...lines].join('\n');
}

export function addDiffCommand(program: Command): void {
  addCommand(program, 'diff <a> <b>', 'what differs between two studies or roots, and whether results compare', [
    'diff study.yaml runs/first',
    'diff runs/first runs/second --json',
  ]).action(async (a: string, b: string, flags: JsonFlag) => {
    const comparison = await diffStudies(a, b);
    const { changes, why } = comparison;
    answer(flags, comparison, [changes.map(describe).join('\n'), why].filter(Boolean).join('\n\n'));
    if (changes.length > 0) process.exitCode = EXIT.no;
  });
}
