// The view of leaks, by group and by the site that allocated them.
import {addressLink, drillLink, element, figure, heading, remark} from './dom.js';
import {formatBlocks, formatCount, formatHeld, formatSize} from './format.js';
import {data} from './model.js';
import {combine, numberColumn, sortableTable, textColumn, wordColumn} from './table.js';

/** @typedef {import('./model.js').Leak} Leak */

const SHOWN_PARTS = 3;

/** @param {Leak} leak */
function heldParts({holds}) {
  const lines = holds.slice(0, SHOWN_PARTS).map((part) => element('div', 'dim',
    `holds ${formatSize(part.bytes)} in ${formatHeld(part)} of `,
    drillLink(part.name, 'blocks', {type: part.name})));
  const rest = holds.length - lines.length;
  return rest ? [...lines, element('div', 'dim', `and ${formatCount(rest)} more`)] : lines;
}

/**
 * @param {string} title
 * @param {Leak[]} leaks
 */
function leakTable(title, leaks) {
  /** @type {import('./table.js').Column<Leak>[]} */
  const pooled = [
    numberColumn('In pools', (row) => row.pooled?.bytes ?? 0),
    numberColumn('Objects', (row) => row.pooled?.count ?? 0, formatCount),
  ];
  return sortableTable(leaks, [
    textColumn(title, (row) => row.name, (row) => [row.name, ...heldParts(row)]),
    wordColumn('Examples', (row) => row.samples[0] ?? '',
      (row) => row.samples.map((at) => element('div', '', addressLink(at)))),
    numberColumn('Direct', (row) => row.direct.bytes),
    numberColumn('Direct blocks', (row) => row.direct.count, formatCount),
    numberColumn('Indirect', (row) => row.indirect.bytes),
    numberColumn('Indirect blocks', (row) => row.indirect.count, formatCount),
    ...leaks.some((row) => row.pooled) ? pooled : [],
  ]);
}

/**
 * @param {string} label
 * @param {(import('./model.js').Tally | undefined)[]} tallies
 * @param {(count: number) => string} format
 */
function sumFigure(label, tallies, format = formatBlocks) {
  const sum = (/** @type {'bytes' | 'count'} */ key) =>
    tallies.reduce((total, tally) => total + (tally?.[key] ?? 0), 0);
  return figure(label, formatSize(sum('bytes')), format(sum('count')));
}

export function leaksView() {
  const {leaks, leak_sites: sites, leaked, stack_only: stackOnly} = data;
  if (!leaks || !leaked) {
    return combine(heading('Leaks are not known'), remark('Blocks or roots may be missing.'));
  }
  const doubt = stackOnly?.count ? remark(`Only stack words, which may be stale, hold ${
    formatSize(stackOnly.bytes)} in ${formatBlocks(stackOnly.count)}.`) : '';
  if (!leaks.length) return combine(heading('No leaks: a root reaches every block'), doubt);
  return combine(heading(`${formatSize(leaked.bytes)} leaked in ${formatBlocks(leaked.count)}`),
    element('div', 'figures',
      sumFigure('Direct', leaks.map((leak) => leak.direct)),
      sumFigure('Indirect', leaks.map((leak) => leak.indirect)),
      leaks.some((leak) => leak.pooled) ? sumFigure('In pools', leaks.map((leak) => leak.pooled),
        (objects) => formatHeld({count: 0, objects})) : ''),
    remark('A direct leak has no holder. An indirect one is held only by other leaks.'), doubt,
    leakTable('Group', leaks),
    ...sites?.length ? [heading('By the function that allocated'), leakTable('Site', sites)] : []);
}
