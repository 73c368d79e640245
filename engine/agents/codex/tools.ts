import type { TurnRequest } from '../adapter.js';
import { record, records, text, textOf } from '../cli/fields.js';
import type { Progress } from '../cli/progress.js';
import type { Happening } from '../transcript.js';

type Tool = Happening & { type: 'tool' };

/** Stdout quotes a command's words and the rollout lists them. Without quotes the two are alike. */
const unquoted = (command: string): string => command.replace(/['"\\]/g, '');

function folderOf(cwd: string | undefined): string | undefined {
  try {
    return cwd?.startsWith('file://') ? decodeURIComponent(cwd.slice('file://'.length)) : cwd;
  } catch {
    return cwd;
  }
}

const patchOf = (paths: string[], item: Record<string, unknown>): Tool => ({
  type: 'tool',
  tool: 'apply_patch',
  command: `apply_patch ${paths.sort().join(' ')}`,
  paths,
  output: text(item.stdout) ?? null,
  failed: item.status === 'failed',
});

const shellOf = (command: string, item: Record<string, unknown>): Tool => ({
  type: 'tool',
  tool: 'shell',
  command,
  cwd: folderOf(text(item.cwd)),
  output: item.status === 'in_progress' ? null : (text(item.aggregated_output) ?? null),
  failed: item.status === 'failed',
});

/** Notes each tool call once: from the rollout, which says more, or else from stdout, which the agent cannot edit. */
export class CodexTools {
  readonly #printed = new Map<string, Tool>();
  readonly #noted: string[] = [];
  readonly #calls = new Map<string, { name: string; input: string; noted: number }>();

  constructor(
    private readonly note: TurnRequest['note'],
    private readonly progress: Progress,
  ) {}

  /** An item on stdout. */
  printed(item: Record<string, unknown>, done: boolean): void {
    const id = text(item.id) ?? '';
    const paths = records(item.changes).flatMap(({ path }) => text(path) ?? []);
    if (item.type === 'command_execution') this.#printed.set(id, shellOf(text(item.command) ?? '', item));
    else if (item.type === 'file_change') this.#printed.set(id, patchOf(paths, item));
    else if (!/_tool_call$/.test(text(item.type) ?? '')) return;
    this.progress.toolStarted(id);
    if (done) this.progress.idle(id);
  }

  /** A line of a rollout. */
  recorded(type: string | undefined, payload: Record<string, unknown>): void {
    const id = text(payload.call_id) ?? '';
    if (type === 'item_completed') this.#completed(record(payload.item));
    else if (type === 'function_call' || type === 'custom_tool_call') {
      const input = text(payload.input) ?? text(payload.arguments) ?? '';
      this.#calls.set(id, { name: text(payload.name) ?? 'tool', input, noted: this.#noted.length });
      this.progress.toolStarted(id);
    } else if (type === 'function_call_output' || type === 'custom_tool_call_output') {
      this.#answered(id, textOf(payload.output));
      this.progress.idle(id);
    }
  }

  /** Notes what was cut off, and what only stdout has. */
  finish(): void {
    for (const tool of this.#printed.values()) {
      const index = this.#noted.indexOf(unquoted(tool.command));
      if (index < 0) this.note(tool);
      else this.#noted[index] = '';
    }
    for (const id of [...this.#calls.keys()]) this.#answered(id, null);
  }

  #completed(item: Record<string, unknown>): void {
    if (item.type === 'CommandExecution' && Array.isArray(item.command)) {
      const words = item.command.map(String);
      const script = words.length === 3 && /^-l?c$/.test(words[1] ?? '') ? words[2] : undefined;
      this.#noted.push(unquoted(words.join(' ')));
      this.note(shellOf(script ?? words.join(' '), item));
    } else if (item.type === 'FileChange') {
      const patch = patchOf(Object.keys(record(item.changes)), item);
      this.#noted.push(unquoted(patch.command));
      this.note(patch);
    }
  }

  /** A call that came to no command and no patch is noted as the model wrote it. */
  #answered(id: string, output: string | null): void {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (call?.noted !== this.#noted.length) return;
    this.note({ type: 'tool', tool: call.name, command: `${call.name} ${call.input}`, output });
  }
}
