/* Filters, two solutions side by side, and the way back. Without it the report still reads, and every link works. */

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const target = (link) => decodeURIComponent(link.hash.slice(1));
const page = (id) => document.getElementById(id);
const settings = new URLSearchParams(location.search);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Keeps a choice in the address, so that it survives a reload and can be passed on. */
function remember(name, value) {
  if (value) settings.set(name, value);
  else settings.delete(name);
  const query = String(settings);
  try {
    history.replaceState(null, '', `${location.pathname}${query && `?${query}`}${location.hash}`);
  } catch {
    // A mail program's preview may forbid it. The choice still holds on the page.
  }
}

function setUpFilters(form) {
  const texts = new Map();
  const textOf = (id) => {
    if (!texts.has(id)) texts.set(id, page(id)?.textContent.toLowerCase() ?? '');
    return texts.get(id);
  };
  const promptOf = (cell) => page(`cell/${cell}`)?.querySelector('.prompt')?.textContent.toLowerCase() ?? '';
  const rows = all('.grid tbody tr').map((row) => ({ row, marks: all('.mark', row), cell: row.dataset.cell }));
  const failures = all('#failures tbody tr').map((row) => ({ row, link: row.querySelector('a[href^="#trial/"]') }));

  function apply() {
    const { outcome, arm, tag, flag, q } = Object.fromEntries(new FormData(form));
    const words = q.toLowerCase().split(/\s+/).filter(Boolean);
    const isFiltered = Boolean(outcome || arm || tag || flag || words.length);
    const pairs = new Set();
    let [count, total] = [0, 0];
    for (const { row, marks, cell } of rows) {
      const hasTag = !tag || JSON.parse(row.dataset.tags ?? '[]').includes(tag);
      const prompt = words.length > 0 ? promptOf(cell) : '';
      const before = count;
      for (const mark of marks) {
        const own = mark.parentNode.dataset.arm;
        const matches =
          hasTag &&
          (!outcome || mark.classList.contains(outcome)) &&
          (!arm || own === arm) &&
          (!flag || (mark.dataset.flags ?? '').split(' ').includes(flag)) &&
          words.every((word) => prompt.includes(word) || (mark.hash && textOf(target(mark)).includes(word)));
        mark.classList.toggle('unmatched', !matches);
        if (matches) pairs.add(`trial/${cell}/${own}`);
        count += Number(Boolean(matches));
      }
      total += marks.length;
      row.hidden = count === before;
    }
    for (const { row, link } of failures)
      row.hidden = isFiltered && !(link && pairs.has(target(link).replace(/\/\d+$/, '')));
    document.body.classList.toggle('filtered', isFiltered);
    form.querySelector('output').value = isFiltered ? `${count} of ${total} trials match.` : '';
  }

  const fields = all('[name]', form);
  for (const field of fields) field.value = settings.get(field.name) ?? '';
  form.hidden = false;
  form.addEventListener('submit', (event) => event.preventDefault());
  form.addEventListener('input', ({ target: field }) => {
    remember(field.name, field.value);
    apply();
  });
  form.querySelector('button').addEventListener('click', () => {
    form.reset();
    for (const { name } of fields) remember(name, '');
    apply();
  });
  if (fields.some(({ value }) => value)) apply();
}

/** `chosen` is the trial that the reader came from, if any. */
function showComparison(cell, chosen) {
  const place = cell.querySelector('.compare');
  if (!place) return;
  const oracle = cell.querySelector('.oracle');
  const solutions = new Map(all('.solutions a', cell).map((link) => [target(link), link.textContent]));
  if (oracle) solutions.set('oracle', 'The oracle');
  if (solutions.size < 2) return;
  const ids = [...solutions.keys()];
  // A control, a withdrawn trial or an empty diff is a poor first choice.
  const work = all('.solutions a[data-work]', cell).map(target);
  const known = (id) => (solutions.has(id) ? id : null);
  const left = known(chosen) ?? known(settings.get('left')) ?? work[0] ?? ids[0];
  const right = known(settings.get('right')) ?? [...ids, ...work, 'oracle'].findLast((id) => known(id) && id !== left);
  const choose = (name, value) =>
    make('select', { name }, ...ids.map((id) => new Option(solutions.get(id), id, false, id === value)));
  const choices = [choose('left', left), choose('right', right)];
  const files = make('div');

  function draw() {
    const sources = choices.map(({ value }) => (value === 'oracle' ? oracle : page(value)));
    const sides = sources.map(
      (source) =>
        new Map(all('.files > details', source).map((file) => [file.querySelector('code').textContent, file])),
    );
    const cuts = sources.map((source) => source.querySelector('.change .note b')?.textContent);
    const paths = [...new Set(sides.flatMap((side) => [...side.keys()]))].sort();
    const pair = (...halves) => make('div', { className: 'pair' }, ...halves);
    const note = (text) => make('p', { className: 'note' }, text);
    const rows = paths.map((path) => {
      const found = sides.map((side) => side.get(path));
      const sizes = found.map((file) => file?.querySelector('small').textContent ?? '–').join(' | ');
      const halves = found.map((file, side) => {
        const lines = file?.querySelector('pre').cloneNode(true);
        const name = make('small', { className: 'side' }, solutions.get(choices[side].value));
        return make('div', {}, name, lines ?? note(cuts[side] ? 'Not changed, or cut.' : 'Not changed.'));
      });
      const summary = make('summary', {}, make('code', {}, path), ' ', make('small', {}, sizes));
      return make('details', { open: found.every((file) => !file || file.open) }, summary, pair(...halves));
    });
    if (rows.length === 0 && !cuts.some(Boolean)) rows.push(note('Neither has a changed file to show.'));
    files.replaceChildren(...rows, pair(...cuts.map((cut) => note(cut ?? ''))));
  }

  for (const choice of choices) {
    choice.addEventListener('input', () => {
      for (const { name, value } of choices) remember(name, value);
      draw();
    });
  }
  const labels = choices.map((choice, side) => make('label', {}, side === 0 ? 'Compare ' : 'with ', choice));
  place.replaceChildren(make('div', { className: 'pair' }, ...labels), files);
  if (oracle) oracle.hidden = true;
  draw();
}

/** Where the reader left the report for a trial's or a cell's page. */
let departure = null;

document.addEventListener('click', (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link?.closest('main')) departure = { link, top: scrollY };
  if (!link?.matches('.back') || !departure) return;
  event.preventDefault();
  location.hash = 'report';
});

function arrive(event) {
  const shown = document.querySelector('#trials > :target');
  const from = event?.oldURL ? target(new URL(event.oldURL)) : null;
  if (shown?.id.startsWith('cell/')) showComparison(shown, from);
  if (shown || !departure || !/^(trial|cell)\//.test(from ?? '')) return;
  departure.link.focus({ preventScroll: true });
  scrollTo(0, departure.top);
}

addEventListener('hashchange', arrive);
addEventListener('load', arrive);

addEventListener('beforeprint', () => {
  const folded = all('#trials > :target details:not([open])');
  for (const part of folded) part.open = true;
  const foldAgain = () => {
    for (const part of folded) part.open = false;
  };
  addEventListener('afterprint', foldAgain, { once: true });
});

const filters = document.querySelector('form.filters');
if (filters) setUpFilters(filters);
