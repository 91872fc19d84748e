// The SQL console.
import {addressLink, button, element, note, remark} from './dom.js';
import {formatCount} from './format.js';
import {data} from './model.js';
import {Outlet, ask, awaitedView} from './request.js';
import {recall, remember, soughtText} from './state.js';
import {combine, sortableTable} from './table.js';

/** @typedef {string | number | null} Cell */

// The tables that this input has. The console starts on the first, and none of those scans blocks.
function knownTables() {
  return [
    ...data.types ? ['types', 'owners'] : [],
    ...data.sites ? ['sites', 'calls'] : [],
    ...data.served?.blocks ? ['blocks', 'free_blocks', 'edges'] : [],
    ...data.stacks.length ? ['threads', 'frames'] : [],
    'modules',
  ];
}

/** @param {Cell} cell */
function showCell(cell) {
  return typeof cell === 'string' && /^0x[0-9a-f]+$/.test(cell) ? addressLink(cell) : String(cell ?? 'NULL');
}

/**
 * @param {string} query
 * @param {AbortSignal} signal
 */
async function resultView(query, signal) {
  /** @type {{columns: string[], rows: Cell[][], more: boolean}} */
  const {columns, rows, more} = await ask('sql', {query}, signal);
  return combine(
    remark(`Rows: ${formatCount(rows.length)}${more ? ', and more that were left out' : ''}`),
    sortableTable(rows, columns.map((title, i) => ({
      title,
      show: (row) => showCell(row[i]),
      isNumber: rows.some((row) => typeof row[i] === 'number'),
    }))));
}

/** @returns {import('./dom.js').View} */
export function sqlView() {
  const tables = knownTables();
  const editor = element('textarea', '',
    recall('query') || `select * from ${tables[0]}${data.live ? ' order by bytes desc' : ''}`);
  editor.rows = 5;
  editor.spellcheck = false;
  editor.setAttribute('aria-label', 'SQL query');
  const outlet = new Outlet('result');
  let result = combine();

  function run() {
    const query = editor.value;
    remember({query});
    result = awaitedView((signal) => resultView(query, signal), outlet);
    result.update?.(soughtText());
  }

  editor.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) run();
  });
  if (recall('query')) run();
  return {
    content: [editor, element('p', '', button('Run (Ctrl+Enter)', 'run', run),
      note(`Tables: ${tables.join(', ')}`)), outlet.section],
    update: (query) => result.update?.(query),
  };
}
