import { Listr, type ListrTask } from 'listr2';
import { stopping } from './output.js';
import type { Display, Tally } from './watch.js';

const ACTIVE_SHOWN = 8;
const NOTICES_SHOWN = 8;

/** A task of the list that the run drives from outside. */
function row(settings: Partial<ListrTask>) {
  let finish = () => {};
  let shown = { title: '', output: '' };
  const finished = new Promise<void>((resolve) => {
    finish = resolve;
  });
  const task: ListrTask = {
    ...settings,
    task: (_context, wrapper) => {
      shown = wrapper;
      return finished;
    },
  };
  return { task, finish, set: (change: Partial<typeof shown>) => Object.assign(shown, change) };
}

/** One line of counts, with what is under way beneath it. */
function counter(label: string) {
  const { set, ...rest } = row({ title: label });
  let lastOutput = '';
  const show = ({ done, total, active, endings }: Tally) => {
    if (total === 0) return;
    const counts = [...endings].flatMap(([ending, count]) => (count > 0 ? `${count} ${ending}` : []));
    set({ title: `${label} ${done}/${total}${counts.length > 0 ? ` (${counts.join(', ')})` : ''}` });
    const lines = [...active].slice(0, ACTIVE_SHOWN).map(([name, doing]) => `${name}: ${doing}`);
    if (active.size > ACTIVE_SHOWN) lines.push(`and ${active.size - ACTIVE_SHOWN} more`);
    // listr2 ignores an empty output, and would go on showing what has ended.
    const output = lines.join('\n') || (lastOutput && 'waiting');
    if (output !== lastOutput) set({ output });
    lastOutput = output;
  };
  return { ...rest, show };
}

export function liveDisplay(): Display {
  const [cellRow, trialRow] = [counter('Cells'), counter('Trials')];
  // listr2 holds back all other output until it ends, so what cannot wait goes beneath the list.
  const notices = row({ rendererOptions: { bottomBar: NOTICES_SHOWN, persistentOutput: true } });
  const rows = [cellRow, trialRow, notices];
  // The run handles signals itself, to save the work in progress.
  const list = new Listr(
    rows.map(({ task }) => task),
    { concurrent: true, registerSignalListeners: false },
  );
  const running = list.run();
  stopping.announce = (words) => notices.set({ output: words });
  return {
    update(cells, trials, line, urgent) {
      cellRow.show(cells);
      trialRow.show(trials);
      if (line && urgent) notices.set({ output: line });
      if (cells.total > 0 && cells.done === cells.total) cellRow.finish();
    },
    async close() {
      for (const { finish } of rows) finish();
      await running;
    },
  };
}
