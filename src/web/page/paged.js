// Tables whose rows come from the server, a page at a time.
import {button, element, remark} from './dom.js';
import {formatCount} from './format.js';
import {Outlet, ask} from './request.js';
import {recall, remember, soughtText} from './state.js';
import {PAGE_ROWS, matcher, recallOrder, tableHead, tableRow} from './table.js';

// So that a large heap is not searched for each letter.
const TYPING_MILLISECONDS = 150;

class Pager {
  /** @param {(page: number) => void} onTurn pages count from 1 */
  constructor(onTurn) {
    // Steps are from the page that last arrived, so no click can pass over one.
    this.shown = 1;
    this.number = element('input');
    this.number.type = 'number';
    this.number.min = '1';
    this.number.addEventListener('change', () =>
      onTurn(Math.max(Math.floor(this.number.valueAsNumber) || 1, 1)));
    /**
     * @param {string} label
     * @param {number} step
     */
    const stepper = (label, step) => button(label, '', ({detail: clicks}) => {
      if (clicks !== 2) onTurn(this.shown + step);
    });
    this.previous = stepper('Previous', -1);
    this.next = stepper('Next', 1);
    this.pages = element('span');
    this.range = element('span', 'dim');
    this.bar = element('div', 'toolbar', this.previous, this.next,
      element('label', '', 'Page ', this.number, this.pages), this.range);
    this.bar.hidden = true;
  }

  /** @param {{offset: number, total: ?number, more: boolean, rows: unknown[]}} page */
  show({offset, total, more, rows}) {
    this.number.valueAsNumber = this.shown = offset / PAGE_ROWS + 1;
    this.bar.hidden = !offset && !more;
    this.previous.disabled = !offset;
    this.next.disabled = !more;
    this.pages.textContent = total ? ` of ${formatCount(Math.ceil(total / PAGE_ROWS))}` : '';
    this.range.textContent = rows.length ? `${formatCount(offset + 1)} to ${
      formatCount(offset + rows.length)}${total ? ` of ${formatCount(total)}` : ''}` : '';
  }
}

/**
 * @template Row
 * @param {string} route
 * @param {Record<string, string>} parameters
 * @param {import('./table.js').Column<Row>[]} columns
 * @param {{isSortable?: boolean, none?: string}} options a sortable route sorts by the columns' titles,
 *   and searches all of its pages
 * @returns {import('./dom.js').View}
 */
export function pagedTable(route, parameters, columns, {isSortable = false, none = 'None.'} = {}) {
  const pageKey = `${route}-page`;
  const outlet = new Outlet();
  const pager = new Pager((page) => {
    remember({[pageKey]: page > 1 ? `${page}` : ''});
    load(page);
  });
  let sought = soughtText();
  let order = recallOrder(route, columns);
  /** @type {Row[]} */
  let rows = [];
  const matches = matcher(columns);
  const head = tableHead(columns, isSortable ? {name: route, onSort: (chosen) => {
    order = chosen;
    remember({[pageKey]: ''}, true);
    load(1);
  }} : undefined);
  const body = element('tbody');
  const empty = remark('');

  function draw() {
    const shown = rows.filter((row) => isSortable || matches(row, sought));
    body.replaceChildren(...shown.map((row) => tableRow(columns, row, Boolean(sought))));
    empty.hidden = shown.length > 0;
    const where = isSortable || pager.bar.hidden ? '' : ' on this page';
    empty.textContent = sought ? `Nothing matches${where}.` : none;
  }

  /**
   * @param {number} number
   * @param {number} delay
   */
  function load(number, delay = 0) {
    body.replaceChildren();
    rows = [];
    outlet.fill(async (signal) => {
      if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
      /** @param {number} page */
      const askFor = (page) => ask(route, {
        ...parameters,
        ...isSortable && sought ? {search: sought} : {},
        ...order ? {sort: order.column.title.toLowerCase(), order: order.direction} : {},
        offset: `${(page - 1) * PAGE_ROWS}`,
        limit: `${PAGE_ROWS}`,
      }, signal);
      let page = await askFor(number);
      if (!page.rows.length && page.total) page = await askFor(Math.ceil(page.total / PAGE_ROWS));
      pager.show(page);
      rows = page.rows;
      draw();
      head.hidden = !rows.length;
      return [empty];
    });
  }

  load(Math.max(parseInt(recall(pageKey), 10) || 1, 1));
  return {
    content: [element('section', route, pager.bar, element('table', '', head, body), outlet.section)],
    update(query) {
      if (query === sought) return;
      sought = query;
      if (!isSortable) return draw();
      remember({[pageKey]: ''}, true);
      load(1, TYPING_MILLISECONDS);
    },
  };
}
