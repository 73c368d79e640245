import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { cell, load, problemOf, problemsOf, studyText } from './support.js';

test('maps merge, lists replace, null removes, and paths follow the file that wrote them', async () => {
  const parent = studyText({
    repo: 'repo',
    protect: ['a', 'b'],
    setup: 'make',
    arms: { a: { agent: 'codex', model: 'x', files: { F: null } }, b: { agent: 'noop' } },
  });
  const child =
    'extends: base/s.yaml\nprotect: [c]\nsetup: null\narms: { a: { effort: low, files: { G: null } }, b: null }';
  const { spec, file, locate } = await load(child, { 'base/s.yaml': parent });
  expect(spec.arms).toEqual({ a: { agent: 'codex', model: 'x', effort: 'low', files: { F: null, G: null } } });
  expect(spec.cells[0]).toMatchObject({ repo: join(dirname(file), 'base/repo'), protect: ['c'], setup: null });
  expect(locate(['name'])).toEqual({ file: join(dirname(file), 'base/s.yaml'), line: 2, column: 1 });
  expect(locate(['protect', 7])).toEqual({ file, line: 2, column: 1 });
});

test("a parent's problem is reported in the parent; a cycle and a missing parent at their line", async () => {
  const [problem] = await problemsOf('extends: p.yaml', { 'p.yaml': studyText({ repeets: 2 }) });
  expect(problem.file).toMatch(/p\.yaml$/);
  expect(await problemOf('extends: p.yaml', { 'p.yaml': 'extends: ./study.yaml' })).toContain('makes a cycle');
  expect(await problemOf('extends: p.yaml')).toContain('does not exist');
});

test('inputs that want one path get different keys, and each reference finds its own', async () => {
  const parent = studyText({
    inputs: { 'p.md': 'aa', 'run.sh': { sha256: 'bb', expose: true }, tools: 'cc', gone: 'dd' },
    cells: [{ ...cell, prompt: { file: 'p.md' } }],
  });
  const child = `extends: base/s.yaml
inputs: { ../P.md: ee, ./p.md: ff, base/run.sh: 11, tools/x: 22, base/gone: null }
arms: { none: { files: { A: { file: p.md }, B: { file: base/tools/y } } } }`;
  const { spec, sources, file } = await load(child, { 'base/s.yaml': parent });
  expect(Object.keys(sources).sort()).toEqual(['_2/P.md', '_2/tools', '_3/p.md', 'p.md', 'run.sh', 'tools/x']);
  expect(sources[spec.cells[0].prompt.file]).toBe(join(dirname(file), 'base/p.md'));
  expect(spec.inputs['run.sh']).toEqual({ sha256: '11', expose: true });
  expect(spec.arms.none.files).toEqual({ A: { file: 'p.md' }, B: { file: '_2/tools/y' } });
});

test('--set takes YAML, finds cells by id or position, and is recorded', async () => {
  const set = [
    'repeats=3',
    'limits.time=1h',
    'cells.1.2.8.base=0123',
    'cells[0].tags={ size: 1.10 }',
    'cells.one.setup=null',
    'env.EMPTY=',
    'env.PAIR=a=b',
    'arms.none=null',
    'arms.new={ agent: codex }',
    'arms.new.files["A.md"]=null',
    'inputs.a.sh.expose=true',
  ];
  const study = { setup: 'make', inputs: { 'a.sh': 'aa' }, cells: [cell, { ...cell, id: '1.2.8' }] };
  const { spec, overrides } = await load(study, {}, set);
  expect(spec).toMatchObject({ repeats: 3, limits: { time: 3600 }, env: { EMPTY: '', PAIR: 'a=b' } });
  expect(spec.cells).toMatchObject([{ tags: { size: '1.10' }, setup: null }, { base: '0123' }]);
  expect(spec.arms).toEqual({ new: { agent: 'codex', files: { 'A.md': null } } });
  expect(spec.inputs).toEqual({ 'a.sh': { sha256: 'aa', expose: true } });
  expect(overrides).toEqual(set);
});

test.each([
  ['repeats', 'must be key.path=value'],
  ['__proto__.x=1', 'must be key.path=value'],
  ['repeets=2', 'Did you mean "repeats"?'],
  ['repeats=many', 'a whole number'],
  ['cells.on.base=x', 'Did you mean "one"?'],
  ['vary=[model', 'not valid YAML'],
  ['extends=x.yaml', 'cannot be overridden'],
  ['arms.non=null', 'Did you mean "none"?'],
])('--set %s is refused, and blamed', async (argument, message) => {
  const problems = await problemsOf({}, {}, [argument]);
  expect(problems).toMatchObject([{ file: `--set ${argument}` }]);
  expect(`${problems[0].message} ${problems[0].remedy}`).toContain(message);
});

test('--set changes one use of an anchor, not the others', async () => {
  const text = `${studyText({ arms: undefined })}arms: { a: &a { agent: codex }, b: *a }`;
  expect((await load(text, {}, ['arms.b.model=x'])).spec.arms.a).toEqual({ agent: 'codex' });
});
