import { execFile, execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { binOf } from '../support/install-clis.js';

/*
 * `node test/local-model/main.js MODEL.gguf` lets a real model drive claude through `--smoke` and a study, and
 * compares the usage that fairtrial reports with the server's own count. It needs `llama-server` on PATH, and `dist/`.
 */

const model = process.argv[2];
const url = 'http://127.0.0.1:24431';
// A small model's window cannot hold a CLI's own instructions.
const SHORT_PROMPT = ['--system-prompt', 'You fix code.', '--tools', 'Bash'];

const dir = mkdtempSync(join(tmpdir(), 'local-model-'));
const env = {
  PATH: [binOf('claude'), process.env.PATH].join(delimiter),
  HOME: join(dir, 'home'),
  FAIRTRIAL_WORK: join(dir, 'work'),
};
const repo = join(dir, 'repo');
const git = (...args) =>
  execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', ...args], { env });
git('init', '-q', repo);
writeFileSync(join(repo, 'README.md'), 'You fix code.\n');
git('-C', repo, 'add', '.');
git('-C', repo, 'commit', '-qm', 'Start');
const study = {
  version: 1,
  name: 'local-model',
  repo,
  gates: [],
  cells: [{ id: 'greeting', base: 'HEAD', prompt: 'Write the word hello into hello.txt.' }],
  checks: { acceptance: { run: 'grep -q hello hello.txt' } },
  arms: { local: { agent: 'claude', model: 'local', baseUrl: url, args: SHORT_PROMPT } },
  limits: { attempts: 1 },
};
writeFileSync(join(dir, 'study.yaml'), JSON.stringify(study));

/** The server counts the input that it had to work through, and so leaves out what it had cached. */
async function counted() {
  const text = await (await fetch(`${url}/metrics`)).text();
  const [input, output] = ['prompt_tokens', 'tokens_predicted'].map((name) =>
    Number(new RegExp(`^llamacpp:${name}_total (\\S+)`, 'm').exec(text)[1]),
  );
  return { input, output };
}

async function compare(name, args, pick) {
  const before = await counted();
  const cli = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
  const ended = await promisify(execFile)(process.execPath, [cli, 'run', 'study.yaml', '--json', ...args], {
    cwd: dir,
    env,
  }).catch((error) => error);
  const { usage, ...rest } = pick(JSON.parse(ended.stdout));
  const after = await counted();
  const server = { input: after.input - before.input, output: after.output - before.output };
  const agrees = server.output > 0 && usage?.input === server.input && usage.output === server.output;
  console.log(name, JSON.stringify({ agrees, usage, server, ...rest }));
  if (!agrees) process.exitCode = 1;
}

const flags = [
  '--port',
  new URL(url).port,
  '--metrics',
  '--parallel',
  '1',
  '--predict',
  '200',
  '--temp',
  '0',
  '--repeat-penalty',
  '1.2',
];
const server = spawn('llama-server', ['--model', model, ...flags, '--threads', '1'], { stdio: 'ignore' });
try {
  while (!(await fetch(`${url}/health`).catch(() => null))?.ok) {
    if (server.exitCode !== null) throw new Error('llama-server ended.');
    await delay(200);
  }
  await compare('smoke', ['--smoke'], ({ arms: [{ usage, answered, shell }], problems }) => ({
    usage,
    answered,
    shell,
    problems,
  }));
  await compare('study', [], ({ trials: [{ usage, outcome, reason, detail }] }) => ({
    usage,
    outcome,
    reason,
    detail,
  }));
} finally {
  server.kill();
  rmSync(dir, { recursive: true, force: true });
}
