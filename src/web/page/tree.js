// A tree as a flame graph and a table that follow each other.
import {blocksLink, button, element, heading, note, remark} from './dom.js';
import {Flame} from './flame.js';
import {formatCount} from './format.js';
import {findNodes, nodesAt, pathOf, shortPath} from './model.js';
import {recall, remember} from './state.js';
import {PAGE_ROWS, changeColumn, comparison, numberColumn, objectColumns, recallOrder, shareColumn,
  tableHead, tableRow, textColumn} from './table.js';

/** @typedef {import('./model.js').Tree} OwnerTree */
/** @typedef {import('./model.js').TreeNode} Branch */

// At first, a node is open if it has this part of the top's bytes, or of its growth.
const OPEN_SHARE = 0.1;
// Deeper rows are marked with their level, since more indentation would push the figures away.
const INDENTED_LEVELS = 16;

class TreeTable {
  /**
   * @param {OwnerTree} tree
   * @param {(node: Branch) => void} onChoose
   */
  constructor(tree, onChoose) {
    this.tree = tree;
    this.onChoose = onChoose;
    this.top = tree.nodes[0];
    /** @type {?Branch[]} what the search found, which is shown as a flat list */
    this.found = null;
    /** @type {Map<Branch, number>} how many of its children each open node shows */
    this.open = new Map();
    /** @type {Map<Branch, HTMLElement>} */
    this.rows = new Map();
    /** @type {(a: Branch, b: Branch) => number} */
    this.order = (a, b) => Math.sign(b.delta) - Math.sign(a.delta) ||
      Math.abs(b.delta) - Math.abs(a.delta) || b.bytes - a.bytes;
    this.columns = this.makeColumns();
    const recalled = recallOrder('tree', this.columns);
    if (recalled) this.order = comparison(recalled);
    this.body = element('tbody');
    this.table = element('table', '', tableHead(this.columns, {name: 'tree', onSort: (order) => {
      this.order = comparison(order);
      this.fill();
    }}), this.body);
    this.table.setAttribute('role', 'treegrid');
    this.show(this.top);
  }

  /** @returns {import('./table.js').Column<Branch>[]} */
  makeColumns() {
    /** @type {import('./table.js').Column<Branch>[]} */
    const changes = [
      changeColumn('Growth', (node) => node.delta),
      changeColumn('New blocks', (node) => node.countDelta, formatCount),
    ];
    return [
      textColumn(this.tree.ofCalls ? 'Call' : 'Owner', (node) => node.label,
        (node) => this.makeName(node)),
      ...this.tree.isDiff ? changes : [],
      numberColumn('Bytes', (node) => node.bytes),
      shareColumn((node) => node.bytes, this.top.bytes),
      numberColumn('Blocks', (node) => node.count, formatCount),
      ...objectColumns([this.top]),
      numberColumn('Own bytes', (node) => node.own),
    ];
  }

  /** @param {Branch} node */
  makeName(node) {
    const label = this.found && !this.tree.ofCalls ? shortPath(pathOf(node)) : node.label;
    const name = element('span', 'branch', label, note(node.type, node.place));
    const level = this.found ? 0 : node.depth - this.top.depth;
    name.style.setProperty('--depth', String(Math.min(level, INDENTED_LEVELS)));
    if (level > INDENTED_LEVELS) name.prepend(element('span', 'dim', `${level} `));
    if (!this.tree.ofCalls && (node.count || node.objects)) {
      const key = node.children.length ? 'under' : 'owner';
      name.append(blocksLink('blocks', node.parent ? {[key]: pathOf(node)} : {}));
    }
    return name;
  }

  /** @param {Branch} top */
  show(top) {
    this.top = top;
    this.open = new Map([[top, PAGE_ROWS]]);
    const measure = top.gain ? 'gain' : 'bytes';
    for (const parent of this.open.keys()) {
      for (const child of parent.children) {
        if (child[measure] > OPEN_SHARE * top[measure]) this.open.set(child, PAGE_ROWS);
      }
    }
    this.fill();
  }

  /** @param {Branch} [focused] */
  fill(focused) {
    this.rows.clear();
    this.body.replaceChildren();
    if (this.found) this.addList(this.top, this.found);
    else this.addRow(this.top);
    const [first] = this.rows.values();
    if (first) first.tabIndex = 0;
    if (focused) this.rows.get(focused)?.focus();
  }

  /**
   * @param {Branch} parent
   * @param {Branch[]} nodes
   */
  addList(parent, nodes) {
    const shown = this.open.get(parent) ?? PAGE_ROWS;
    nodes.sort(this.order).slice(0, shown).forEach((node) => this.addRow(node));
    if (nodes.length <= shown) return;
    const more = button(`Show more (${formatCount(nodes.length - shown)} left)`, '', () => {
      this.open.set(parent, shown + PAGE_ROWS);
      this.fill(nodes[shown]);
    });
    const cell = element('td', '', more);
    cell.colSpan = this.columns.length;
    this.body.append(element('tr', '', cell));
  }

  /** @param {Branch} node */
  addRow(node) {
    const row = tableRow(this.columns, node, Boolean(this.found));
    const hasChildren = !this.found && node.children.length > 0;
    row.tabIndex = -1;
    row.setAttribute('aria-level', String(this.found ? 1 : node.depth - this.top.depth + 1));
    if (hasChildren) row.setAttribute('aria-expanded', String(this.open.has(node)));
    row.addEventListener('click', ({target}) => {
      if (target instanceof HTMLAnchorElement) return;
      if (this.found) this.onChoose(node);
      else if (hasChildren) this.setOpen(node, !this.open.has(node));
    });
    row.addEventListener('keydown', (event) => event.target === row && this.onKey(event, node));
    this.rows.set(node, row);
    this.body.append(row);
    if (hasChildren && this.open.has(node)) this.addList(node, node.children);
  }

  /**
   * @param {Branch} node
   * @param {boolean} isOpen
   */
  setOpen(node, isOpen) {
    if (isOpen) this.open.set(node, this.open.get(node) ?? PAGE_ROWS);
    else this.open.delete(node);
    this.fill(node);
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Branch} node
   */
  onKey(event, node) {
    const nodes = [...this.rows.keys()];
    const focus = (/** @type {?Branch} */ other) => other && this.rows.get(other)?.focus();
    const zoom = (/** @type {Branch} */ top) => {
      this.onChoose(top);
      focus(this.rows.has(node) ? node : top);
    };
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => focus(nodes[nodes.indexOf(node) - 1]),
      ArrowDown: () => focus(nodes[nodes.indexOf(node) + 1]),
      ArrowRight: () => this.setOpen(node, true),
      ArrowLeft: () => node.children.length && this.open.has(node) ?
        this.setOpen(node, false) : focus(node.parent),
      Enter: () => zoom(node),
      Escape: () => zoom(this.found ? this.top : this.top.parent ?? this.top),
      Home: () => zoom(this.tree.nodes[0]),
    };
    if (!actions[event.key] || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }
}

/**
 * @param {OwnerTree} tree
 * @returns {import('./dom.js').View & {reveal: (node: Branch) => void}}
 */
export function treeView(tree) {
  const table = new TreeTable(tree, reveal);
  const pathInAddress = (/** @type {Branch} */ node) => node.parent ? pathOf(node) : '';
  const flame = new Flame(tree, (node) => {
    remember({zoom: pathInAddress(node)});
    table.show(node);
  });
  const summary = element('div');
  let sought = '';
  const [zoomed] = recall('zoom') ? nodesAt(tree, recall('zoom')) : [];
  if (zoomed) flame.zoom(zoomed);

  /** @param {Branch} node */
  function reveal(node) {
    remember({zoom: pathInAddress(node), q: ''});
    if (sought) document.dispatchEvent(new Event('endsearch'));
    flame.zoom(node);
    flame.canvas.scrollIntoView({block: 'nearest'});
  }

  /** @param {string} query */
  function update(query) {
    if (query !== sought) {
      sought = query;
      const found = table.found = query ? findNodes(tree, query) : null;
      flame.matches = found && new Set(found);
      summary.replaceChildren(!found ? '' :
        found.length ? heading(`Matches: ${formatCount(found.length)}`) : remark('Nothing matches.'));
      table.show(flame.top);
    }
    flame.draw();
  }

  return {content: [...flame.content, summary, table.table], update, reveal};
}
