import { codeOf, messageOf } from '../../engine/base/refusal.js';
import { lastWords, oneLine } from '../../engine/base/text.js';
import type { StepSession } from '../../engine/step/index.js';
import { type Listing, listingOf } from './listing.js';
import type { Probe } from './options.js';

const TIMEOUT_SECONDS = 10;

type Answer = { text: string } | { problem: string; text?: string };

/** Returns the function that reads one probe. It remembers whether the probe's file has ever been there. */
export function readerOf(probe: Probe, session: StepSession): () => Promise<Listing> {
  const { file, run, http = '', bearer, timeout = TIMEOUT_SECONDS } = probe;
  let existed = false;

  async function read(path: string): Promise<Answer | null> {
    try {
      const text = await session.readState(path);
      existed = true;
      return { text };
    } catch (error) {
      if (codeOf(error) === 'ENOENT') {
        if (existed) return { problem: `lost its file: ${path} has vanished.` };
        const folderIsGone = (await session.readState('.').then(() => null, codeOf)) === 'ENOENT';
        return folderIsGone ? { problem: 'lost its folder: $TRIAL_STATE has vanished.' } : null;
      }
      existed = true;
      return {
        problem: `cannot read ${path}: ${codeOf(error) === 'EINVAL' ? 'not a regular file' : (codeOf(error) ?? messageOf(error))}.`,
      };
    }
  }

  async function list(command: string): Promise<Answer> {
    const { exitCode, stdout, stderr } = await session.exec(command, { timeout });
    if (exitCode === 0) return { text: stdout };
    const how = exitCode === null ? `did not answer within ${timeout} s` : `exited with ${exitCode}`;
    return { problem: `${how}. ${lastWords(stderr)}`.trim(), text: stdout };
  }

  async function get(): Promise<Answer> {
    const reply = await session.get(http, { bearer, timeout });
    if ('error' in reply) return { problem: `got no answer from ${http}: ${reply.error}` };
    if (reply.status >= 200 && reply.status < 300) return { text: reply.body };
    return { problem: `got HTTP ${reply.status} from ${http}. ${oneLine(reply.body, 120)}`.trim(), text: reply.body };
  }

  return async () => {
    const answer = await (file !== undefined ? read(file) : run !== undefined ? list(run) : get());
    if (answer === null) return { items: [] };
    return 'problem' in answer ? answer : listingOf(answer.text, probe);
  };
}
