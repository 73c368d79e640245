import { Listr, type ListrTask } from 'listr2';
import type { Display, Tally } from './progress.js';

const ACTIVE_SHOWN = 8;

/** One line of the list, with what is under way beneath it. */
function row(label: string) {
  let finish = () => {};
  let shown: { title?: string; output: string } | undefined;
  let lastOutput = '';
  const finished = new Promise<void>((resolve) => {
    finish = resolve;
  });
  const task: ListrTask = {
    title: label,
    task: (_context, wrapper) => {
      shown = wrapper;
      return finished;
    },
  };
  const show = ({ done, total, active, endings }: Tally) => {
    if (!shown || total === 0) return;
    const counts = [...endings].flatMap(([ending, count]) => (count > 0 ? `${count} ${ending}` : []));
    shown.title = `${label} ${done}/${total}${counts.length > 0 ? ` (${counts.join(', ')})` : ''}`;
    const output = [...active]
      .slice(0, ACTIVE_SHOWN)
      .map(([name, doing]) => `${name}: ${doing}`)
      .join('\n');
    if (output !== '' && output !== lastOutput) shown.output = output;
    lastOutput = output;
  };
  return { task, show, finish };
}

export function liveDisplay(): Display {
  const [cellRow, trialRow] = [row('Cells'), row('Trials')];
  // The run handles signals itself, to save the work in progress.
  const list = new Listr([cellRow.task, trialRow.task], { concurrent: true, registerSignalListeners: false });
  const running = list.run();
  return {
    update(cells, trials) {
      cellRow.show(cells);
      trialRow.show(trials);
      if (cells.total > 0 && cells.done === cells.total) cellRow.finish();
    },
    async close() {
      cellRow.finish();
      trialRow.finish();
      await running;
    },
  };
}
