// What the blocks hold: duplicated strings, and the search for a text, a pointer or bytes.
import {addressLink, element, figure, heading, link, note, remark, textForm} from './dom.js';
import {formatBlocks, formatCount, formatSize} from './format.js';
import {shortPath} from './model.js';
import {pagedTable} from './paged.js';
import {ask, awaitedView} from './request.js';
import {hashOf, recall} from './state.js';
import {combine, numberColumn, sortableTable, textColumn, wordColumn} from './table.js';

/** @typedef {import('./model.js').Named & {type: string}} StringOwner */
/**
 * @typedef {{text: string, cut: boolean, length: number, encoding: string, copies: number, wasted: number,
 *   example: string, owners: StringOwner[]}} Duplicate
 */
/** @typedef {import('./model.js').Block & {at: string, encoding: ?string, context: ?string}} Match */

const MOST_DUPLICATES = 1000;
const SHOWN_OWNERS = 3;
const SOUGHT_KINDS = ['text', 'pointer', 'bytes'];

/** @param {string} owner */
function ownerLink(owner) {
  return link(shortPath(owner), 'blocks', {owner});
}

/** @param {Duplicate} duplicate */
function duplicateText({text, cut, length, encoding, owners}) {
  return [
    `"${text}"${cut ? '…' : ''}`,
    note(cut ? `${formatCount(length)} long` : '', encoding === 'utf-8' ? '' : encoding),
    ...owners.slice(0, SHOWN_OWNERS).map((owner) =>
      element('div', 'dim', `${formatCount(owner.count)} held by `, ownerLink(owner.name))),
    owners.length > SHOWN_OWNERS ?
      element('div', 'dim', `and ${formatCount(owners.length - SHOWN_OWNERS)} more owners`) : '',
  ];
}

/** @param {AbortSignal} signal */
async function duplicatesView(signal) {
  /**
   * @type {{duplicated: number, rows: Duplicate[], owners: StringOwner[],
   *   strings: import('./model.js').Tally, wasted: import('./model.js').Tally}}
   */
  const {strings, wasted, duplicated, rows, owners} =
    await ask('strings', {limit: `${MOST_DUPLICATES}`}, signal);
  const figures = element('div', 'figures',
    figure('Strings', formatSize(strings.bytes), formatBlocks(strings.count)),
    figure('Wasted on copies', formatSize(wasted.bytes), formatBlocks(wasted.count)));
  if (!rows.length) return combine(figures, heading('No two blocks hold the same string'));
  return combine(figures, heading('Duplicated strings'),
    duplicated > rows.length ?
      remark(`These are the ${formatCount(rows.length)} most wasteful of ${formatCount(duplicated)}.`) : '',
    sortableTable(rows, [
      textColumn('Text', (row) => row.text, duplicateText),
      wordColumn('Example', (row) => row.example, (row) => addressLink(row.example)),
      numberColumn('Copies', (row) => row.copies, formatCount),
      numberColumn('Wasted', (row) => row.wasted),
    ]),
    heading('The waste by owner'),
    sortableTable(owners, [
      textColumn('Owner', (row) => row.name, (row) => [ownerLink(row.name), note(row.type)]),
      numberColumn('Spare copies', (row) => row.count, formatCount),
      numberColumn('Bytes', (row) => row.bytes),
    ]));
}

export function stringsView() {
  return awaitedView(duplicatesView);
}

/** @type {import('./table.js').Column<Match>[]} */
const MATCH_COLUMNS = [
  wordColumn('At', (row) => row.at, (row) => addressLink(row.at)),
  textColumn('Block', (row) => row.type ?? '?', (row) => [row.type ?? '?', note(formatSize(row.size))]),
  textColumn('Owner', (row) => row.owner, (row) => ownerLink(row.owner)),
];

/** @type {import('./table.js').Column<Match>} */
const CONTEXT_COLUMN = textColumn('Around it', (row) => row.context ?? '',
  (row) => [row.context ?? '', note(row.encoding === 'utf-8' ? '' : row.encoding)]);

export function findView() {
  const kind = SOUGHT_KINDS.find(recall) ?? SOUGHT_KINDS[0];
  const chooser = element('select', '', ...SOUGHT_KINDS.map((name) => new Option(name)));
  chooser.value = kind;
  chooser.setAttribute('aria-label', 'What to find');
  const form = textForm('Find', recall(kind), (word) => hashOf('find', {[chooser.value]: word}));
  form.prepend(chooser);
  return combine(heading('Find the blocks that hold something'), form,
    recall(kind) ? pagedTable('find', {[kind]: recall(kind)},
      [...MATCH_COLUMNS, ...kind === 'text' ? [CONTEXT_COLUMN] : []], {none: 'No live block holds it.'}) :
      remark('A text is sought in UTF-8 and in UTF-16. Give a pointer or bytes in hexadecimal.'));
}
