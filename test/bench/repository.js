import { execFileSync, spawn } from 'node:child_process';
import { createCipheriv } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { cleanEnvironment } from './measure.js';

export const CHECK = 'test/value.test.sh';
const CHECK_TEXT = `echo 1..1
read word rest < value.txt
if [ "$word" = fixed ]; then echo 'ok 1 - value is fixed'; else echo 'not ok 1 - value is fixed'; exit 1; fi
`;

/** A file is so many blocks of lines, and each edit replaces one block. */
const BLOCKS = 3;
const EDITS_PER_COMMIT = 6;

function* importStream({ files, commits, blockBytes, more = {}, cells = 0 }) {
  const noise = createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16));
  const block = () => `${noise.update(Buffer.alloc(blockBytes)).toString('hex').replace(/.{64}/g, '$&\n')}\n`;
  const data = (text) => `data ${text.length}\n${text}\n`;
  const inline = (path, text) => `M 100644 inline ${path}\n${data(text)}`;
  const commit = (branch, second) =>
    `commit refs/heads/${branch}\ncommitter bench <bench@example.invalid> ${1e9 + second} +0000\n${data('Edit')}`;
  const sources = files - 2;
  const edits = commits * EDITS_PER_COMMIT;
  // Version `n` is of file `n % sources`. A file's versions go in together and newest first, so that they are stored
  // as git would pack them: the newest whole, and the others as deltas.
  for (let file = 0; file < sources; file += 1) {
    const blocks = Array.from({ length: BLOCKS }, block);
    const newest = file + sources * Math.floor((sources + edits - 1 - file) / sources);
    for (let version = newest, edit = 0; version >= 0; version -= sources, edit += 1) {
      yield `blob\nmark :${version + 1}\n${data(blocks.join(''))}`;
      blocks[edit % BLOCKS] = block();
    }
  }
  const put = (version) =>
    `M 100644 :${version + 1} src/${Math.floor((version % sources) / 50)}/${version % sources}.txt\n`;
  const range = (from, length) => Array.from({ length }, (_, index) => put(from + index)).join('');
  const named = Object.entries({ 'value.txt': 'broken\n', [CHECK]: CHECK_TEXT, ...more });
  yield `${commit('main', 0)}${named.map(([path, text]) => inline(path, text)).join('')}${range(0, sources)}`;
  for (let index = 0; index < commits; index += 1) {
    yield `${commit('main', index + 1)}${range(sources + index * EDITS_PER_COMMIT, EDITS_PER_COMMIT)}`;
  }
  yield `${commit('oracle', commits + 1)}from refs/heads/main\n${inline('value.txt', 'fixed\n')}`;
  for (let cell = 0; cell < cells; cell += 1) {
    yield `${commit(`base-${cell}`, commits + 2)}from refs/heads/main\n${inline('value.txt', `broken ${cell}\n`)}`;
    yield `${commit(`oracle-${cell}`, commits + 3)}from refs/heads/base-${cell}\n${inline('value.txt', 'fixed\n')}`;
  }
}

/**
 * A repository of generated text, the same every time. `main` fails its one test, and `oracle` passes it. So do `base-N`
 * and `oracle-N`, for each of `cells`.
 */
export async function makeRepository(dir, shape) {
  const [repo, env] = [join(dir, 'repo.git'), cleanEnvironment(dir)];
  execFileSync('git', ['init', '--quiet', '--bare', '--initial-branch=main', repo], { env });
  const importer = spawn('git', ['-C', repo, '-c', 'fastimport.unpackLimit=0', 'fast-import', '--quiet'], {
    env,
    stdio: ['pipe', 'inherit', 'inherit'],
  });
  for (const text of importStream(shape)) if (!importer.stdin.write(text)) await once(importer.stdin, 'drain');
  importer.stdin.end();
  if ((await once(importer, 'close'))[0] !== 0) throw new Error('git fast-import failed.');
  return repo;
}

export const SMALL = { files: 20, commits: 0, blockBytes: 96 };
