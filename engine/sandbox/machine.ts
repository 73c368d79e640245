import type { DiskWatch } from '../base/disk.js';
import type { Redactor } from '../base/redactor.js';
import type { Spec } from '../spec/types.js';
import { bubblewrapBackend } from './bubblewrap/backend.js';
import { hostBackend } from './host.js';
import type { Sandbox } from './sandbox.js';
import type { Hidden } from './view.js';

export type { SessionSpec as SessionOptions } from './sandbox.js';

/** @deprecated Use `chooseBackend`. */
export class Machine {
  readonly view: Sandbox['view'];
  readonly open: Sandbox['open'];

  constructor(dir: string, bwrap: string | null, hidden: Hidden, redactor: Redactor, disk?: DiskWatch) {
    const backend = bwrap === null ? hostBackend : bubblewrapBackend(bwrap, '');
    ({ view: this.view, open: this.open } = backend.start({
      dir,
      spec: { limits: {} } as Spec,
      hidden,
      redactor,
      disk,
    }));
  }
}
