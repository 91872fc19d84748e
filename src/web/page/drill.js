// The views that ask the server: lists of blocks, one block, and the SQL console.
import {addressLink, button, code, element, figure, heading, link, note, remark} from './dom.js';
import {formatCount, formatHeld, formatSize} from './format.js';
import {data} from './model.js';
import {stackList} from './process.js';
import {PAGE_ROWS, combine, numberColumn, plainTable, sortableTable, textColumn} from './table.js';

/** @typedef {{address: string, size: number, state: string, type: ?string, owner: string}} Block */
/** @typedef {{via: ?string, offset: ?number}} Pointer */
/** @typedef {{offset: number, name: ?string, type: ?string, value: string, target: ?Block}} Field */

// The tables that this input has. The console starts on the first, and none of those scans blocks.
function knownTables() {
  return [
    ...data.types ? ['types', 'owners'] : [],
    ...data.sites ? ['sites', 'calls'] : [],
    ...data.served?.blocks ? ['blocks', 'free_blocks', 'edges'] : [],
    ...data.threads.length ? ['threads', 'frames'] : [],
    'modules',
  ];
}

/**
 * @param {string} route
 * @param {Record<string, string>} parameters
 * @param {AbortSignal} [signal]
 */
async function ask(route, parameters, signal) {
  const url = `api/${route}?${new URLSearchParams(parameters)}`;
  const response = await fetch(url, {signal}).catch(() => {
    throw new Error('coreheap does not answer. Is it still running?');
  });
  const answer = await response.json().catch(() => ({error: response.statusText}));
  if (answer.error !== undefined) throw new Error(answer.error);
  return answer;
}

/**
 * Fills the element with what is awaited, or with the reason why it did not come. Of two that
 * overlap, the later one stands.
 * @param {HTMLElement} target
 * @param {Promise<import('./dom.js').Content[]>} awaited
 */
async function fillLater(target, awaited) {
  const turn = target.dataset.turn = String(Number(target.dataset.turn ?? 0) + 1);
  target.setAttribute('aria-busy', 'true');
  const content = await awaited.catch((error) => [element('p', 'error', error.message)]);
  if (target.dataset.turn !== turn) return;
  target.replaceChildren(...content);
  target.removeAttribute('aria-busy');
}

/**
 * @template Row
 * @param {string} route
 * @param {Record<string, string>} parameters
 * @param {import('./table.js').Column<Row>[]} columns
 */
function pagedTable(route, parameters, columns) {
  let offset = 0;
  const rows = element('div', '', remark('Loading…'));
  const range = element('span', 'dim');
  const previous = button('Previous', '', () => turn(-PAGE_ROWS));
  const next = button('Next', '', () => turn(PAGE_ROWS));
  const pager = element('div', 'toolbar', previous, next, range);
  pager.hidden = true;

  async function load() {
    const page = await ask(route, {...parameters, offset: `${offset}`, limit: `${PAGE_ROWS}`});
    pager.hidden = !page.offset && !page.more;
    previous.disabled = !page.offset;
    next.disabled = !page.more;
    range.textContent = `${formatCount(page.offset + 1)} to ${
      formatCount(page.offset + page.rows.length)}${page.total ? ` of ${formatCount(page.total)}` : ''}`;
    return [page.rows.length ? plainTable(page.rows, columns) : remark('None.')];
  }

  /** @param {number} step */
  function turn(step) {
    offset = Math.max(offset + step, 0);
    fillLater(rows, load());
  }

  turn(0);
  return element('section', route, pager, rows);
}

/** @param {?Block} block */
function blockSummary(block) {
  return block ? [addressLink(block.address), note(block.type ?? '?', formatSize(block.size))] : [];
}

/** @param {Pointer} pointer */
function pointerName({via, offset}) {
  return [via ?? '(no root)', note(offset === null ? '' : `at +${offset}`)];
}

/** @param {URLSearchParams} parameters */
export function blocksView(parameters) {
  const key = parameters.has('owner') ? 'owner' : 'type';
  const name = parameters.get(key) ?? '';
  /** @type {import('./table.js').Column<Block & {retained: import('./model.js').Tally}>[]} */
  const columns = [
    {title: 'Address', show: (row) => addressLink(row.address)},
    key === 'type' ? textColumn('Owner', (row) => row.owner) :
      textColumn('Type', (row) => row.type ?? '?'),
    textColumn('State', (row) => row.state),
    numberColumn('Size', (row) => row.size),
    numberColumn('Retained', (row) => row.retained.bytes),
  ];
  return combine(heading(`Blocks ${key === 'type' ? 'of type' : 'held by'} ${name}`),
    pagedTable('blocks', {[key]: name}, columns));
}

/** @param {string} address */
function fieldsTable(address) {
  if (!data.served?.fields) return remark('A snapshot holds no memory contents: serve the dump.');
  /** @type {import('./table.js').Column<Field>[]} */
  const columns = [
    numberColumn('Offset', (row) => row.offset, (offset) => `+${offset}`),
    textColumn('Name', (row) => row.name ?? ''),
    textColumn('Type', (row) => row.type ?? ''),
    textColumn('Value', (row) => row.value),
    {title: 'Points into', show: (row) => blockSummary(row.target)},
  ];
  return pagedTable('fields', {address}, columns);
}

/** @param {string} sought */
async function describeBlock(sought) {
  const {block, retained, evidence, steps, stack} = await ask('block', {address: sought});
  const {address} = block;
  /** @type {import('./table.js').Column<Block & Pointer & {count: number}>[]} */
  const path = [
    {title: 'Through', show: pointerName},
    {title: 'Block', show: (step) => [...blockSummary(step),
      note(step.count > 1 ? `and ${formatCount(step.count - 1)} more like it` : '')]},
  ];
  /** @type {import('./table.js').Column<Pointer & {to?: Block, from?: ?Block}>[]} */
  const pointers = [
    {title: 'Block', show: ({from, to}) => from === null ? '(a root)' : blockSummary(to ?? from ?? null)},
    {title: 'Through', show: pointerName},
  ];
  return [
    element('h2', '', link(block.type ?? '?', 'blocks', {type: block.type ?? '?'}), ` at ${address}`),
    element('p', '', 'Held by ', code(link(block.owner, 'blocks', {owner: block.owner}))),
    evidence ? remark(`Evidence for its type: ${evidence}.`) : '',
    element('div', 'figures', figure('Size', formatSize(block.size), block.state),
      figure('Retained', formatSize(retained.bytes), `${formatHeld(retained)}, with itself`)),
    heading('Path from a root'), element('section', 'path', ...sortableTable(steps, path).content),
    ...stack ? [heading('Allocated by'), stackList(stack)] : [],
    heading('Pointed to from'), pagedTable('referrers', {address}, pointers),
    heading('Fields'), fieldsTable(address),
    heading('Points to'), pagedTable('references', {address}, pointers),
  ];
}

/** @param {URLSearchParams} parameters */
export function blockView(parameters) {
  const section = element('section', '', remark('Loading…'));
  fillLater(section, describeBlock(parameters.get('address') ?? ''));
  return combine(section);
}

/**
 * @param {string} query
 * @param {AbortSignal} signal
 */
async function runQuery(query, signal) {
  /** @type {{columns: string[], rows: (string | number | null)[][], more: boolean}} */
  const {columns, rows, more} = await ask('sql', {query}, signal);
  /** @param {string | number | null} cell */
  const show = (cell) => typeof cell === 'string' && /^0x[0-9a-f]+$/.test(cell) ?
    addressLink(cell) : String(cell ?? 'NULL');
  return [
    remark(`Rows: ${formatCount(rows.length)}${more ? ', and more that were left out' : ''}`),
    plainTable(rows, columns.map((title, i) => ({
      title,
      show: (row) => show(row[i]),
      isNumber: rows.some((row) => typeof row[i] === 'number'),
    }))),
  ];
}

export function sqlView() {
  const tables = knownTables();
  const editor = element('textarea', '',
    `select * from ${tables[0]}${data.live ? ' order by bytes desc' : ''}`);
  editor.rows = 5;
  editor.spellcheck = false;
  editor.setAttribute('aria-label', 'SQL query');
  const result = element('section', 'result');
  let latest = new AbortController();
  // A browser opens few connections to one server, and each query that is left running holds one.
  const run = () => {
    latest.abort();
    latest = new AbortController();
    fillLater(result, runQuery(editor.value, latest.signal));
  };
  editor.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) run();
  });
  return combine(editor, element('p', '', button('Run (Ctrl+Enter)', 'run', run),
    note(`Tables: ${tables.join(', ')}`)), result);
}
