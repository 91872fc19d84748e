// What lies at an address: a live block with its pointers, or whatever else `show` finds there.
import {badge, blockSummary, code, element, figure, heading, link, note, remark} from './dom.js';
import {fieldsView} from './fields.js';
import {formatCount, formatHeld, formatSize} from './format.js';
import {pagedTable} from './paged.js';
import {ask, awaitedView} from './request.js';
import {stackList} from './stacks.js';
import {recall} from './state.js';
import {combine, sortableTable} from './table.js';

/** @typedef {import('./model.js').Block} Block */
/** @typedef {{via: ?string, offset: ?number}} Pointer */

/** @type {Record<string, string>} */
const LOCATIONS = {
  'free-block': 'a free block',
  'allocator': 'the allocator\'s own memory',
  'variable': 'a variable',
  'module': 'a module',
  'stack': 'a stack',
  'mapping': 'a mapping',
};

/** @param {Pointer} pointer */
function pointerName({via, offset}) {
  return [via ?? '(no root)', note(offset === null ? '' : `at +${offset}`)];
}

/** @type {import('./table.js').Column<Block & Pointer & {count: number}>[]} */
const STEP_COLUMNS = [
  {title: 'Through', show: pointerName},
  {title: 'Block', show: (step) => [...blockSummary(step),
    note(step.count > 1 ? `and ${formatCount(step.count - 1)} more like it` : '')]},
];

/** @type {import('./table.js').Column<Pointer & {to?: Block, from?: ?Block, owns?: boolean}>[]} */
const POINTER_COLUMNS = [
  {title: 'Block', show: ({from, to}) => from === null ? '(a root)' : blockSummary(to ?? from ?? null)},
  {title: 'Through', show: (row) => [...pointerName(row), row.owns ? badge('owns it') : '']},
];

/**
 * @param {string} address
 * @param {string} start
 * @param {string} what
 * @param {number} size
 */
function whereItIs(address, start, what, size) {
  return `${address} is at +${BigInt(address) - BigInt(start)} in ${what} of ${formatSize(size)}`;
}

/**
 * @param {string} address
 * @param {?{location: string, start: ?string, size: number, name: ?string}} show
 */
function otherPlaceView(address, show) {
  if (!show) {
    return combine(heading(`${address} is in no live block`),
      remark('A snapshot knows only blocks: serve the dump to see what else is there.'));
  }
  if (!show.start) return combine(heading(`${address} is in no mapping that the dump knows of`));
  const where = whereItIs(address, show.start, LOCATIONS[show.location], show.size);
  return combine(heading(show.name ? `${where}: ${show.name}` : where),
    fieldsView(address, show.location === 'variable'));
}

/**
 * @param {string} sought
 * @param {AbortSignal} signal
 */
async function liveBlockView(sought, signal) {
  const {block, retained, evidence, steps, stack} = await ask('block', {address: sought}, signal);
  const {address} = block;
  const type = block.type ?? '?';
  const path = sortableTable(steps, STEP_COLUMNS);
  return combine(
    element('h2', '', link(type, 'blocks', {type}), ` at ${address}`),
    sought === address ? '' : element('p', '', `${whereItIs(sought, address, 'a live block', block.size)}.`),
    element('p', '', 'Held by ', code(link(block.owner, 'blocks', {owner: block.owner}))),
    evidence ? remark(`Evidence for its type: ${evidence}.`) : '',
    element('div', 'figures', figure('Size', formatSize(block.size), block.state),
      figure('Retained', formatSize(retained.bytes), `${formatHeld(retained)}, with itself`)),
    retained.bytes > block.size ? element('p', '', link('The largest beneath it', 'largest', {address})) : '',
    heading('Path from a root'), {...path, content: [element('section', 'path', ...path.content)]},
    ...stack ? [heading('Allocated by'), stackList(stack)] : [],
    heading('Pointed to from'), pagedTable('referrers', {address}, POINTER_COLUMNS),
    heading('Fields'), fieldsView(sought, true),
    heading('Points to'), pagedTable('references', {address}, POINTER_COLUMNS));
}

export function blockView() {
  const sought = recall('address');
  return awaitedView(async (signal) => {
    if (!/^(0x)?[0-9a-f]{1,16}$/i.test(sought)) {
      return combine(heading(`"${sought}" is not an address`), remark('Give one in hexadecimal.'));
    }
    const {address, live, show} = await ask('address', {address: sought}, signal);
    return live ? liveBlockView(address, signal) : otherPlaceView(address, show);
  });
}
