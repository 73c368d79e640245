/* Where a worker thread starts. Each module that calls `threaded` is imported here. */

import { answerTask } from './base/thread.js';
import './attempt/check-report.js';
import './attempt/tables.js';
import './forensics/inspect.js';
import './git/baseline.js';
import './receipts/store.js';
import './sandbox/kept-files.js';
import { emptyTrash } from './git/trash.js';
import './supervision/progress.js';

await answerTask(emptyTrash);
