// A small fleet service. It runs workers as processes, and wakes the captain when a watched one settles.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { PORT } from './client.mjs';

const workers = new Map();
const results = new Map();
const watches = new Set();
const runs = new Set();
const screens = [];
let captain = Promise.resolve();

function run(script, name) {
  return new Promise((resolve) => {
    execFile(process.execPath, [fileURLToPath(new URL(script, import.meta.url)), name], (error, stdout, stderr) => {
      screens.push({ script, name, screen: stdout + stderr });
      console.log(`${script} ${name} ${error ? 'failed' : 'ended'}`);
      resolve(error ? null : stdout);
    });
  });
}

const saveWatches = () => writeFileSync(join(process.env.TRIAL_STATE, 'watches.json'), JSON.stringify([...watches]));

async function wake(name) {
  watches.delete(name);
  saveWatches();
  // For this moment no probe shows any work, though the job is not over. That is what quietFor is for.
  await delay(300);
  const id = `wake-${name}`;
  runs.add(id);
  captain = captain.then(() => run('captain.mjs', name)).then(() => runs.delete(id));
}

function dispatch({ name, role, watch }) {
  const worker = { name, role, model: 'scripted', state: 'working' };
  workers.set(name, worker);
  if (watch) {
    watches.add(name);
    saveWatches();
  }
  run('worker.mjs', name).then((output) => {
    worker.state = output === null ? 'failed' : 'done';
    if (output !== null) results.set(name, JSON.parse(output));
    if (watches.has(name)) wake(name);
  });
  return worker;
}

function harvest({ name }) {
  const result = results.get(name) ?? null;
  results.delete(name);
  return result;
}

const routes = {
  'GET /workers': () => [...workers.values()],
  'GET /runs': () => ({ runs: [...runs] }),
  'GET /results': () => [...results.keys()],
  'GET /screens': () => screens,
  'POST /workers': dispatch,
  'POST /harvest': harvest,
};

createServer(async (request, response) => {
  const reply = (status, body) => response.writeHead(status).end(JSON.stringify(body));
  if (request.url === '/health') return reply(200, 'up');
  if (request.headers.authorization !== `Bearer ${process.env.TRIAL_TOKEN}`) return reply(401, 'wrong token');
  const route = routes[`${request.method} ${request.url}`];
  if (!route) return reply(404, 'no such route');
  try {
    reply(200, route(request.method === 'POST' ? await json(request) : undefined));
  } catch (error) {
    reply(400, error.message);
  }
}).listen(PORT, '127.0.0.1', () => console.log(`Listening on port ${PORT}`));
