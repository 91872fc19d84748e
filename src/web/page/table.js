// Tables that sort, follow the search, and make elements only for the rows that are shown.
import {button, element, remark, shareBar} from './dom.js';
import {formatChange, formatCount, formatSize} from './format.js';
import {recall, remember} from './state.js';

/** @typedef {import('./dom.js').Content} Content */

/**
 * A column sorts by its `value`, and the search looks in those that are not of numbers.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content | Content[]} show
 * @property {(row: Row) => number | string} [value]
 * @property {boolean} [isNumber]
 * @property {boolean} [isWord] it is never wrapped
 */

/**
 * @template Row
 * @typedef {{column: Column<Row>, direction: 'ascending' | 'descending'}} Order
 */

export const PAGE_ROWS = 100;

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => ?number} value
 * @param {(value: number) => Content} format
 * @returns {Column<Row>}
 */
export function numberColumn(title, value, format = formatSize) {
  const show = (/** @type {Row} */ row) => {
    const number = value(row);
    return number === null ? '?' : format(number);
  };
  return {title, show, value: (row) => value(row) ?? 0, isNumber: true};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(value: number) => string} format
 */
export function changeColumn(title, value, format = formatSize) {
  return numberColumn(title, value, (change) => changeText(change, format));
}

/**
 * @param {number} change
 * @param {(value: number) => string} format
 */
export function changeText(change, format = formatSize) {
  return element('span', change > 0 ? 'grew' : change < 0 ? 'shrank' : 'dim',
    formatChange(change, format));
}

/**
 * @template Row
 * @param {(row: Row) => number} value
 * @param {number} whole
 */
export function shareColumn(value, whole) {
  return numberColumn('Share', value, (part) => shareBar(part, whole));
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @param {(row: Row) => Content | Content[]} show
 * @returns {Column<Row>}
 */
export function textColumn(title, value, show = value) {
  return {title, value, show};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @param {(row: Row) => Content | Content[]} show
 * @returns {Column<Row>}
 */
export function wordColumn(title, value, show = value) {
  return {title, value, show, isWord: true};
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function tableCell({title, show, isNumber, isWord}, row) {
  const cell = element('td', isNumber ? 'number' : isWord ? 'code word' : 'code', ...[show(row)].flat());
  // A narrow window has no columns, so each cell carries its title.
  if (cell.textContent) cell.dataset.title = title;
  return cell;
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row} row
 */
export function tableRow(columns, row, isMatch = false) {
  return element('tr', isMatch ? 'match' : '', ...columns.map((column) => tableCell(column, row)));
}

/**
 * Makes a test of whether a row shows a text, or has it in a name that is shown shortened.
 * @template Row
 * @param {Column<Row>[]} columns
 * @returns {(row: Row, query: string) => boolean}
 */
export function matcher(columns) {
  /** @type {Map<Row, string>} */
  const texts = new Map();
  const textOf = (/** @type {Row} */ row) => columns.filter((column) => !column.isNumber)
    .flatMap(({value, show}) => [String(value?.(row) ?? ''), show(row)].flat())
    .map((part) => typeof part === 'string' ? part : part.textContent).join('\n').toLowerCase();
  return (row, query) => {
    if (query && !texts.has(row)) texts.set(row, textOf(row));
    return (texts.get(row) ?? '').includes(query);
  };
}

/**
 * The order that the address gives to the table of this name.
 * @template Row
 * @param {string} name
 * @param {Column<Row>[]} columns
 * @returns {Order<Row> | undefined}
 */
export function recallOrder(name, columns) {
  const text = recall(`${name}-sort`);
  const column = columns.find(({title, value}) => value && title === text.replace(/^-/, ''));
  return column && {column, direction: text.startsWith('-') ? 'descending' : 'ascending'};
}

/**
 * @template Row
 * @param {Order<Row>} order
 * @returns {(a: Row, b: Row) => number}
 */
export function comparison({column: {value = () => 0}, direction}) {
  return (a, b) => {
    const [first, second] = direction === 'descending' ? [value(b), value(a)] : [value(a), value(b)];
    return first < second ? -1 : Number(first > second);
  };
}

/**
 * Without `sorting`, the titles are plain text.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {{name: string, onSort: (order: Order<Row>) => void}} [sorting]
 */
export function tableHead(columns, sorting) {
  const first = sorting && recallOrder(sorting.name, columns);
  const cells = columns.map((column) => {
    const cell = element('th', column.isNumber ? 'number' : '', column.title);
    if (!sorting || !column.value) return cell;
    cell.classList.add('sorts');
    if (first?.column === column) cell.setAttribute('aria-sort', first.direction);
    cell.replaceChildren(button(column.title, 'plain', () => {
      const before = cell.getAttribute('aria-sort');
      const descends = before ? before === 'ascending' : column.isNumber;
      const direction = descends ? 'descending' : 'ascending';
      for (const other of cells) other.removeAttribute('aria-sort');
      cell.setAttribute('aria-sort', direction);
      remember({[`${sorting.name}-sort`]: (descends ? '-' : '') + column.title});
      sorting.onSort({column, direction});
    }));
    return cell;
  });
  return element('thead', '', element('tr', '', ...cells));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 */
export function plainTable(rows, columns) {
  return element('table', '', tableHead(columns),
    element('tbody', '', ...rows.map((row) => tableRow(columns, row))));
}

/**
 * @template Row
 * @param {Row[]} rows in the order in which they first appear
 * @param {Column<Row>[]} columns
 * @param {{name?: string, totals?: Row[]}} options `name` tells it from other tables of its view
 * @returns {Required<import('./dom.js').View>}
 */
export function sortableTable(rows, columns, {name = columns[0]?.title.toLowerCase(), totals = []} = {}) {
  const first = recallOrder(name, columns);
  let sorted = first ? [...rows].sort(comparison(first)) : rows;
  const matches = matcher(columns);
  let matching = sorted;
  let sought = '';
  const body = element('tbody');
  const foot = element('tfoot', '', ...totals.map((row) => tableRow(columns, row)));
  const more = button('', 'more', extend);
  const empty = remark('Nothing matches.');

  function extend() {
    const shown = body.rows.length;
    body.append(...matching.slice(shown, shown + PAGE_ROWS)
      .map((row) => tableRow(columns, row, Boolean(sought))));
    more.textContent = `Show more (${formatCount(matching.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === matching.length;
  }

  function fill() {
    matching = sorted.filter((row) => matches(row, sought));
    foot.hidden = Boolean(sought);
    empty.hidden = matching.length > 0 || !sought;
    body.replaceChildren();
    extend();
  }

  const head = tableHead(columns, {name, onSort: (order) => {
    sorted = [...rows].sort(comparison(order));
    fill();
  }});
  fill();
  return {
    content: [element('table', '', head, body, foot), more, empty],
    update(query) {
      if (query === sought) return;
      sought = query;
      fill();
    },
  };
}

/**
 * One view of several parts.
 * @param {...(Content | import('./dom.js').View)} parts
 * @returns {import('./dom.js').View}
 */
export function combine(...parts) {
  const views = parts.map((part) => typeof part === 'string' || part instanceof Node ?
    {content: [part], update: undefined} : part);
  return {
    content: views.flatMap((view) => view.content),
    update: (query) => views.forEach((view) => view.update?.(query)),
  };
}

/**
 * The column of pools' objects, or none if no row has any.
 * @template {{objects?: number}} Row
 * @param {Row[]} rows
 * @returns {Column<Row>[]}
 */
export function objectColumns(rows) {
  return rows.some((row) => row.objects) ?
    [numberColumn('Objects', (/** @type {Row} */ row) => row.objects ?? 0, formatCount)] : [];
}
