import { abridge } from '../../../agents/transcript.js';
import { LIMITS } from '../../../base/limits.js';
import { oneLine, plain, plural } from '../../../base/text.js';
import type { TrialResult } from '../../../scoring/results/trial-schema.js';
import { filePath } from '../links.js';
import { html, type Markup } from '../markup.js';
import { fitting } from './excerpt.js';

const MESSAGE_LENGTH = 1200;

type Failing = TrialResult['checkDetails'][string]['failing'][number];

const testOf = ({ id, status, message, place }: Failing, tolerated: string[]): Markup =>
  html`<li>${oneLine(id, 300)} <small>${status}${place && ` at ${oneLine(place, 300)}`}${tolerated.includes(id) && '. The oracle fails it too, so it does not count.'}</small>${message && html`<pre>${plain(abridge(message, MESSAGE_LENGTH)).trim()}</pre>`}</li>`;

/** Each check with its failing tests. The first test's name shows even with no room. */
export function showChecks(
  { checks, checkDetails, detail: ending }: TrialResult,
  tolerated: string[],
  room: number,
): Markup[] {
  const all = Object.entries(checkDetails);
  const red = all.filter(([, { failing }]) => failing.length > 0).length;
  return all.map(([name, { green, broken, detail, failing, dir }]) => {
    const counts = Object.entries(checks[name] ?? {}).flatMap(([status, count]) => (count ? `${count} ${status}` : []));
    const fit = fitting(failing, (test) => testOf(test, tolerated), room / (red || 1));
    const tests = fit.length > 0 ? fit : failing.slice(0, 1).map(({ id, status }) => testOf({ id, status }, tolerated));
    const more = failing.length - tests.length;
    const cut = [
      fit.length === 0 && failing[0]?.message && 'Its message is cut. ',
      failing.length === LIMITS.listedFailures
        ? `Only the first ${tests.length} are shown. `
        : more > 0 && `${plural(more, 'more test')} not shown. `,
    ].filter(Boolean);
    return html`<h3>Check ${name}: ${broken ? 'could not run' : green ? 'green' : 'red'} <small>${counts.join(', ')}</small></h3>
      ${detail && detail !== ending && html`<p>${oneLine(detail, 1000)}</p>`}
      ${tests.length > 0 && html`<ul class="tests">${tests}</ul>`}
      ${!green && html`<p class="note">${cut}The check's output is in ${filePath(dir)}.</p>`}`;
  });
}
