import type { Happening, ReaderContext } from './adapter.js';
import { record, text } from './fields.js';

const SHELLS = /^(bash|run_shell_command|monitor)$/i;
const PATH_KEYS = ['file_path', 'filePath', 'notebook_path', 'path', 'dir_path'];

type Call = Omit<Happening & { type: 'tool' }, 'output'>;

function callOf(tool: string, given: unknown): Call {
  const input = record(given);
  const command = text(input.command);
  if (SHELLS.test(tool) && command !== undefined) {
    return { type: 'tool', tool: 'shell', command, cwd: text(input.workdir) ?? text(input.dir_path) };
  }
  const paths = PATH_KEYS.flatMap((key) => text(input[key]) ?? []);
  if (/^glob$/i.test(tool) && /^[/~]|^\.\./.test(text(input.pattern) ?? '')) paths.push(String(input.pattern));
  return { type: 'tool', tool, command: `${tool} ${JSON.stringify(input)}`, paths };
}

/** Pairs a CLI's tool calls with their results, for the transcript. */
export class ToolCalls {
  readonly #open = new Map<unknown, Call>();

  constructor(private readonly context: ReaderContext) {}

  start(id: unknown, tool: unknown, input: unknown, at?: string): void {
    this.#open.set(id, { ...callOf(text(tool) ?? 'tool', input), at });
    this.context.progress.toolStarted(String(id));
  }

  end(id: unknown, output: string | null, failed?: boolean): void {
    const call = this.#open.get(id);
    if (!call) return;
    this.#open.delete(id);
    this.context.note({ ...call, output, failed });
    this.context.progress.idle(String(id));
  }

  /** Notes the calls that never returned. They still count as under way. */
  finish(): void {
    for (const call of this.#open.values()) this.context.note({ ...call, output: null });
  }
}
