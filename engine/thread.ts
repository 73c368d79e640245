/* Where a worker thread starts. Each module that calls `threaded` is imported here. */

import { answerTask } from './base/thread.js';
import { emptyTrash } from './git/trash.js';

await answerTask(emptyTrash);
