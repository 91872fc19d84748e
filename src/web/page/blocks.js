// The list of the blocks of a type or an owner.
import {addressLink, heading} from './dom.js';
import {pagedTable} from './paged.js';
import {recall} from './state.js';
import {combine, numberColumn, textColumn, wordColumn} from './table.js';

/** @type {Record<string, string>} */
const SELECTIONS = {type: 'of type', owner: 'held by', under: 'held by or beneath'};

export function blocksView() {
  const key = Object.keys(SELECTIONS).find(recall);
  const selection = key ? {[key]: recall(key)} : {};
  /** @type {import('./table.js').Column<import('./model.js').RetainingBlock>[]} */
  const columns = [
    wordColumn('Address', (row) => row.address, (row) => addressLink(row.address)),
    textColumn('Type', (row) => row.type ?? '?'),
    textColumn('Owner', (row) => row.owner),
    wordColumn('State', (row) => row.state),
    numberColumn('Size', (row) => row.size),
    numberColumn('Retained', (row) => row.retained.bytes),
  ];
  return combine(heading(`Blocks${key ? ` ${SELECTIONS[key]} ${recall(key)}` : ''}`),
    pagedTable('blocks', selection, columns.filter(({title}) => title.toLowerCase() !== key),
      {isSortable: true}));
}
