// A scripted judge, not a model. It marks each item by running the code.
const load = (name) => import(`${process.cwd()}/${name}.mjs`);
const inBothStores = async (holds) => [await load('sqlite'), await load('postgres')].every(holds);

const ITEMS = {
  1: () => inBothStores(({ invite, seats }) => invite('one') && seats.has('one')),
  2: () => inBothStores(({ invite, offboard, seats }) => invite('two') && offboard('two') && !seats.has('two')),
  3: () => inBothStores(({ offboard }) => offboard('nobody')),
  4: async () => (await load('ui')).RUN_OUT === 'expired',
};

const marks = [];
for (const [id, holds] of Object.entries(ITEMS)) {
  const mark = (await holds().catch(() => false)) ? 'met' : 'unmet';
  marks.push({ id, mark, evidence: 'The script ran the code.' });
}
console.log(JSON.stringify({ marks }));
