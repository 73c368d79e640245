import { calcPrice } from '@pydantic/genai-prices';
import { expect, test } from 'vitest';
import { freezePrices, PriceTable, priceUsage } from '../../engine/agents/price.js';
import { meterCalls } from '../../engine/receipts/usage.js';
import { FIX, run, scripted } from '../support/study.js';

const DATE = '2026-09-01T00:00:00Z';
const MODEL = 'claude-sonnet-4-5';
const call = (input, more) => ({ input, cacheRead: 1000, cacheWrite: 500, output: 100, cost: null, ...more });
const priced = (calls, seat = {}) =>
  priceUsage(
    { agent: 'command', model: MODEL, ...seat },
    meterCalls(calls, true),
    new PriceTable({ date: DATE, models: {} }),
  );

/** The table's own arithmetic, whose input includes the cached tokens. */
const listed = (input, model = MODEL) =>
  calcPrice(
    { input_tokens: input + 1500, cache_read_tokens: 1000, cache_write_tokens: 500, output_tokens: 100 },
    model,
    { timestamp: new Date(DATE) },
  ).total_price;

test.each([10, 150_000, 198_501, 900_000])("a request of %i tokens costs what the table's library says", async (n) => {
  for (const model of [MODEL, 'gemini-2.5-pro', 'gpt-5'])
    expect((await priced([call(n)], { model })).usage.cost).toBeCloseTo(listed(n, model), 9);
});

test('a tier applies to one request, and never to a sum of them', async () => {
  const apart = await priced([call(150_000), call(150_000)]);
  expect(apart).toMatchObject({ usage: { cost: expect.closeTo(2 * listed(150_000), 9) }, lowestTier: undefined });
  const summed = await priced([call(900_000, { summed: true })]);
  expect(summed).toMatchObject({ costSource: 'table', lowestTier: true });
  expect(summed.usage.cost).toBeLessThan(listed(900_000) * 0.6);
});

test("the arm's price wins, then the agent's own figure, and one unknown model leaves the cost unknown", async () => {
  const own = [call(998_500, { cost: 7 })];
  expect(await priced(own, { price: { input: 1, output: 0 } })).toMatchObject({ usage: { cost: 1 } });
  expect(await priced(own)).toMatchObject({ usage: { cost: 7 }, costSource: 'agent' });
  for (const model of ['our-own-model', 'nobody/gpt-5x', 'constructor'])
    expect(await priced([call(1), call(1, { model })])).toMatchObject({ usage: { cost: null }, costSource: null });
});

test('a frozen price outranks the bundled table', async () => {
  const frozen = await freezePrices([{ model: MODEL }, { model: 'gpt-5', price: { input: 1, output: 1 } }], DATE);
  expect(Object.keys(frozen.models)).toEqual([MODEL]);
  frozen.models[MODEL].input = 99;
  expect(await new PriceTable(frozen).of(MODEL)).toMatchObject({ input: 99, date: '2026-09-01' });
});

test('a run records the prices that it used, and its report gives them', async () => {
  const line = JSON.stringify({ type: 'usage', input: 1_000_000, output: 0, summed: true });
  const study = await run({
    gates: [],
    arms: { listed: scripted(`echo '${line}' >> "$TRIAL_EVENTS"; ${FIX}`, { model: MODEL }) },
  });
  const frozen = JSON.parse(study.read('study/prices.json')).models[MODEL];
  expect(study.trial()).toMatchObject({ usage: { cost: frozen.input }, metering: { costSource: 'table' } });
  expect(study.results.prices).toEqual([frozen]);
  expect(study.results.caveats).toContainEqual(expect.stringContaining('lowest tier'));
  expect(study.read('report.md')).toContain(`| 200k tokens | ${frozen.date} |`);
});
