// Tables that sort, follow the search, and make elements only for the rows that are shown.
import {button, element, remark, shareBar} from './dom.js';
import {formatChange, formatCount, formatSize} from './format.js';

/** @typedef {import('./dom.js').Content} Content */

/**
 * A column sorts by its `value`, and the search looks in the values that are text.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content | Content[]} show
 * @property {(row: Row) => number | string} [value]
 * @property {boolean} [isNumber]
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
 * @param {Column<Row>[]} columns
 * @param {Row} row
 */
export function tableRow(columns, row) {
  return element('tr', '', ...columns.map((column) =>
    element('td', column.isNumber ? 'number' : 'code', ...[column.show(row)].flat())));
}

/**
 * Without `onSort`, the titles are plain text.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {(order: (a: Row, b: Row) => number) => void} [onSort]
 */
export function tableHead(columns, onSort) {
  const cells = columns.map(({title, value, isNumber}) => {
    const cell = element('th', isNumber ? 'number' : '', title);
    if (!onSort || !value) return cell;
    cell.replaceChildren(button(title, 'plain', () => {
      const before = cell.getAttribute('aria-sort');
      const descends = before ? before === 'ascending' : isNumber;
      for (const other of cells) other.removeAttribute('aria-sort');
      cell.setAttribute('aria-sort', descends ? 'descending' : 'ascending');
      onSort((a, b) => {
        const [first, second] = descends ? [value(b), value(a)] : [value(a), value(b)];
        return first < second ? -1 : Number(first > second);
      });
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
 * @returns {Required<import('./dom.js').View>}
 */
export function sortableTable(rows, columns) {
  const sorted = [...rows];
  let matching = sorted;
  let sought = '';
  const body = element('tbody');
  const more = button('', 'more', extend);
  const empty = remark('Nothing matches.');

  function extend() {
    const shown = body.rows.length;
    body.append(...matching.slice(shown, shown + PAGE_ROWS).map((row) => tableRow(columns, row)));
    more.textContent = `Show more (${formatCount(matching.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === matching.length;
  }

  function fill() {
    matching = sorted.filter((row) => !sought || columns.some(({value, isNumber}) =>
      !isNumber && String(value?.(row) ?? '').toLowerCase().includes(sought)));
    empty.hidden = matching.length > 0 || !sought;
    body.replaceChildren();
    extend();
  }

  const head = tableHead(columns, (order) => {
    sorted.sort(order);
    fill();
  });
  fill();
  return {
    content: [element('table', '', head, body), more, empty],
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
