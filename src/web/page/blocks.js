// The list of the blocks of a type or an owner.
import {addressLink, badge, element, heading, link, remark} from './dom.js';
import {data} from './model.js';
import {pagedTable} from './paged.js';
import {recall} from './state.js';
import {combine, numberColumn, textColumn, wordColumn} from './table.js';

/** @type {Record<string, string>} */
const SELECTIONS = {type: 'of type', owner: 'held by', under: 'held by or beneath'};

/** @param {Record<string, string>} selection */
function ageChooser(selection) {
  const obstacle = data.served?.new_blocks_unknown;
  if (!data.served?.new_blocks) return obstacle ? remark(`The new ones are not known: ${obstacle}.`) : '';
  const choices = Object.entries({All: '', New: 'new', Old: 'old'}).map(([label, age]) =>
    age === recall('age') ? element('b', '', label) : link(label, 'blocks', {...selection, ...age && {age}}));
  return element('div', 'toolbar', ...choices, element('span', 'dim',
    'A block counts as old if the earlier input has one like it at its address, even if that was freed.'));
}

export function blocksView() {
  const key = Object.keys(SELECTIONS).find(recall);
  const age = recall('age');
  const selection = key ? {[key]: recall(key)} : {};
  /** @type {import('./table.js').Column<import('./model.js').RetainingBlock>[]} */
  const columns = [
    wordColumn('Address', (row) => row.address,
      (row) => [addressLink(row.address), row.new ? badge('new') : '']),
    textColumn('Type', (row) => row.type ?? '?'),
    textColumn('Owner', (row) => row.owner),
    wordColumn('State', (row) => row.state),
    numberColumn('Size', (row) => row.size),
    numberColumn('Retained', (row) => row.retained.bytes),
  ];
  return combine(heading(`Blocks${key ? ` ${SELECTIONS[key]} ${recall(key)}` : ''}`),
    ageChooser(selection), pagedTable('blocks', {...selection, ...age && {age}},
      columns.filter(({title}) => title.toLowerCase() !== key), {isSortable: true}));
}
