// The values at an address, as `show` gives them.
import {blockSummary, element, link, note, remark, textForm} from './dom.js';
import {data} from './model.js';
import {pagedTable} from './paged.js';
import {hashOf, recall} from './state.js';
import {combine, numberColumn, textColumn} from './table.js';

/**
 * @typedef {{offset: number, name: ?string, type: ?string, value: string, text?: ?string,
 *   target: ?import('./model.js').Block}} Field
 */

/** @type {import('./table.js').Column<Field>[]} */
const FIELD_COLUMNS = [
  numberColumn('Offset', (row) => row.offset, (offset) => `+${offset}`),
  textColumn('Name', (row) => row.name ?? ''),
  textColumn('Type', (row) => row.type ?? ''),
  textColumn('Value', (row) => row.value, (row) => [row.value, note(row.text ?? '')]),
  {title: 'Points into', show: (row) => blockSummary(row.target)},
];

/**
 * @param {string} address
 * @param {boolean} hasFields of its own; any other memory can be read only as a type that the user names
 */
export function fieldsView(address, hasFields) {
  if (!data.served?.fields) return combine(remark('A snapshot holds no memory contents: serve the dump.'));
  const [as, full] = [recall('as'), recall('full')];
  const reading = {address, ...as && {as}};
  const form = textForm('Read as this type', as, (type) => hashOf('block', {address, ...type && {as: type}}));
  if (!hasFields && !as) return combine(form);
  form.append(element('span', '', full ? link('Cut long strings', 'block', reading) :
    link('Show long strings whole', 'block', {...reading, full: 'yes'})));
  return combine(form, pagedTable('fields', {...reading, ...full && {full}}, FIELD_COLUMNS));
}
