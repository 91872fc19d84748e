// The flame graph, top down, on a canvas. Layout stops at boxes under a pixel wide, so drawing
// costs no more for a large tree than for one that fills the screen.
import {button, element, heading} from './dom.js';
import {formatBlocks, formatChange, formatHeld, formatShare, formatSize} from './format.js';
import {lineage, pathOf, shortPath} from './model.js';
import {recall, remember} from './state.js';

/** @typedef {import('./model.js').TreeNode} TreeNode */
/** @typedef {{node: TreeNode, x: number, width: number, row: number}} Box */
/** @typedef {'bytes' | 'count' | 'gain'} Measure */

const BOX_HEIGHT = 22;
const NARROWEST_LABEL = 30;

/**
 * Red for growth and blue for loss, the stronger the more of the node it is.
 * @param {TreeNode} node
 * @param {boolean} isDark
 */
function growthColor(node, isDark) {
  const part = Math.abs(node.delta) / Math.max(node.bytes, node.bytes - node.delta, 1);
  if (part < 0.001) return isDark ? '#39414d' : '#dfe2e7';
  const strength = Math.sqrt(part);
  const lightness = isDark ? 26 + 16 * strength : 90 - 26 * strength;
  return `hsl(${node.delta > 0 ? 6 : 210}, ${isDark ? 25 + 45 * strength : 88}%, ${lightness}%)`;
}

/**
 * A warm colour that a name keeps from one report to the next.
 * @param {TreeNode} node
 * @param {boolean} isDark
 */
function nameColor(node, isDark) {
  let hash = 0;
  for (const letter of node.label) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
  return `hsl(${14 + hash % 34}, ${isDark ? '55%, 32%' : '90%, 74%'})`;
}

/**
 * A blank there would read as the parent's own bytes.
 * @param {CanvasRenderingContext2D} pen
 * @param {Box} box
 * @param {boolean} isDark
 */
function paintRest(pen, {x, width, row}, isDark) {
  const y = row * BOX_HEIGHT;
  const label = 'many small ones';
  pen.globalAlpha = 1;
  pen.fillStyle = isDark ? '#262c35' : '#eceef1';
  pen.fillRect(x, y, width > 2 ? width - 1 : width, BOX_HEIGHT - 1);
  pen.fillStyle = isDark ? '#9aa4b1' : '#5c6570';
  if (pen.measureText(label).width <= width - 9) pen.fillText(label, x + 5, y + BOX_HEIGHT / 2);
}

export class Flame {
  /**
   * @param {import('./model.js').Tree} tree
   * @param {(node: TreeNode) => void} onZoom
   */
  constructor(tree, onZoom) {
    this.tree = tree;
    this.onZoom = onZoom;
    this.top = tree.nodes[0];
    this.selected = this.top;
    /** @type {Measure} */
    this.measure = 'bytes';
    /** @type {?Set<TreeNode>} */
    this.matches = null;
    /** @type {Box[]} */
    this.boxes = [];
    /** @type {Map<TreeNode, TreeNode[]>} */
    this.sorted = new Map();
    /** @type {Box[]} for a node's children that are each too narrow to draw */
    this.rests = [];
    this.trail = element('span', 'trail code');
    this.status = element('p', 'status');
    this.status.setAttribute('aria-live', 'polite');
    this.canvas = this.makeCanvas();
    this.frame = element('div', 'flame', this.canvas);
    this.content = [
      element('div', 'toolbar', heading(tree.ofCalls ? 'Calls' : 'Owners'), this.trail,
        ...tree.isDiff ? [this.makeLegend()] : [], this.makeChooser()),
      this.frame,
      this.status,
    ];
  }

  makeCanvas() {
    const canvas = element('canvas');
    canvas.tabIndex = 0;
    canvas.setAttribute('role', 'application');
    canvas.setAttribute('aria-label', 'Flame graph. Arrows move, Enter zooms in, Escape zooms out.');
    canvas.addEventListener('mousemove', (event) => this.select(this.nodeAt(event)));
    canvas.addEventListener('click', (event) => {
      const node = this.nodeAt(event);
      if (node) this.zoom(node === this.top ? node.parent ?? node : node);
    });
    canvas.addEventListener('keydown', (event) => this.onKey(event));
    return canvas;
  }

  makeLegend() {
    return element('span', '', element('span', 'grew', '■ grew'), ' ',
      element('span', 'shrank', '■ shrank'));
  }

  makeChooser() {
    const chooser = element('select', '', new Option('bytes', 'bytes'),
      new Option('blocks', 'count'), ...this.tree.isDiff ? [new Option('growth', 'gain')] : []);
    chooser.selectedIndex = Math.max([...chooser.options].findIndex(({text}) => text === recall('width')), 0);
    this.measure = /** @type {Measure} */ (chooser.value);
    chooser.addEventListener('change', () => {
      this.measure = /** @type {Measure} */ (chooser.value);
      remember({width: chooser.selectedOptions[0].text});
      this.sorted.clear();
      this.draw();
    });
    return element('label', 'dim', 'Width ', chooser);
  }

  /** @param {MouseEvent} event */
  nodeAt({offsetX, offsetY}) {
    const row = Math.floor(offsetY / BOX_HEIGHT);
    return this.boxes.find((box) =>
      box.row === row && offsetX >= box.x && offsetX < box.x + box.width)?.node;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const {selected} = this;
    const level = this.boxes.map((box) => box.node).filter((node) => node.depth === selected.depth);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.select(level[level.indexOf(selected) - 1]),
      ArrowRight: () => this.select(level[level.indexOf(selected) + 1]),
      ArrowDown: () => this.select(this.boxes.find((box) => box.node.parent === selected)?.node),
      ArrowUp: () => selected === this.top ? actions.Escape() : this.select(selected.parent),
      Enter: () => this.zoom(selected),
      Escape: () => this.zoom(this.top.parent ?? this.top),
      Home: () => this.zoom(this.tree.nodes[0]),
    };
    if (!actions[event.key] || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
    this.scrollToSelected();
  }

  scrollToSelected() {
    const y = (this.selected.depth - this.top.depth) * BOX_HEIGHT;
    const {scrollTop, clientHeight} = this.frame;
    this.frame.scrollTop = Math.min(y, Math.max(scrollTop, y + BOX_HEIGHT - clientHeight));
  }

  /** @param {TreeNode | null | undefined} node */
  select(node) {
    if (!node || node === this.selected) return;
    this.selected = node;
    this.draw();
  }

  /** @param {TreeNode} node */
  zoom(node) {
    this.top = this.selected = node;
    const steps = lineage(node).flatMap((step) => [' › ', step === node ? step.label :
      button(step.label, 'plain link', () => this.zoom(step))]);
    this.trail.replaceChildren(...node.parent ? steps.slice(1) : []);
    this.draw();
    this.scrollToSelected();
    this.onZoom(node);
  }

  /** @param {Box} box */
  place(box) {
    this.boxes.push(box);
    const {node} = box;
    const {measure} = this;
    const children = this.sorted.get(node) ??
      [...node.children].sort((a, b) => b[measure] - a[measure]);
    this.sorted.set(node, children);
    let {x} = box;
    for (const child of children) {
      const width = box.width * child[measure] / (node[measure] || 1);
      if (width < 1) break;
      this.place({node: child, x, width, row: box.row + 1});
      x += width;
    }
    const own = {bytes: node.own, count: node.ownCount, gain: node.ownGain}[measure];
    const width = box.x + box.width * (1 - own / node[measure]) - x;
    if (width >= 1) this.rests.push({node, x, width, row: box.row + 1});
  }

  draw() {
    const {canvas} = this;
    const width = canvas.clientWidth;
    this.boxes = [];
    this.rests = [];
    this.place({node: this.top, x: 0, width, row: 0});
    const height = BOX_HEIGHT *
      [...this.boxes, ...this.rests].reduce((rows, box) => Math.max(rows, box.row + 1), 1);
    canvas.style.height = `${height}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext('2d');
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = '12px system-ui, sans-serif';
    pen.textBaseline = 'middle';
    const isDark = document.documentElement.classList.contains('dark');
    for (const box of this.boxes) this.paint(pen, box, isDark);
    for (const box of this.rests) paintRest(pen, box, isDark);
    this.describe(this.selected);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Box} box
   * @param {boolean} isDark
   */
  paint(pen, {node, x, width, row}, isDark) {
    const y = row * BOX_HEIGHT;
    const inner = width > 2 ? width - 1 : width;
    pen.globalAlpha = !this.matches || this.matches.has(node) ? 1 : 0.3;
    pen.fillStyle = (this.tree.isDiff ? growthColor : nameColor)(node, isDark);
    pen.fillRect(x, y, inner, BOX_HEIGHT - 1);
    pen.fillStyle = pen.strokeStyle = isDark ? '#f2f4f7' : '#1c2128';
    if (node === this.selected && node !== this.top) {
      pen.strokeRect(x + 0.5, y + 0.5, inner - 1, BOX_HEIGHT - 2);
    }
    if (width < NARROWEST_LABEL) return;
    const change = node.delta ? ` (${formatChange(node.delta)})` : '';
    const amount = this.measure === 'count' ? formatBlocks(node.count) : formatSize(node.bytes);
    const name = node.label.startsWith('[') && node.type ? `${node.label} ${node.type}` : node.label;
    const fits = (/** @type {string} */ text) => pen.measureText(text).width <= inner - 8;
    let label = [`${name}   ${amount}${change}`, name].find(fits);
    for (let length = Math.floor(inner / 5); !label && length > 0; length--) {
      label = [`${name.slice(0, length)}…`].find(fits);
    }
    pen.fillText(label ?? '', x + 5, y + BOX_HEIGHT / 2);
  }

  /** @param {TreeNode} node */
  describe(node) {
    const facts = [
      `${formatSize(node.bytes)} in ${formatHeld(node)}`,
      formatShare(node.bytes, this.tree.nodes[0].bytes),
      this.tree.isDiff && formatChange(node.delta),
      node.type,
      node.place,
      !node.parent && 'click a box to zoom in',
    ];
    this.status.replaceChildren(
      element('b', 'code', this.tree.ofCalls ? node.label : shortPath(pathOf(node))),
      element('span', 'note', facts.filter(Boolean).join('  ·  ')));
  }
}
