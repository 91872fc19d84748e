// The single objects that retain the most, each with its key or index.
import {addressLink, element, heading, link, note, remark} from './dom.js';
import {formatBlocks, formatCount, formatSize} from './format.js';
import {data, shortPath} from './model.js';
import {ask, awaitedView} from './request.js';
import {recall} from './state.js';
import {combine, numberColumn, shareColumn, sortableTable} from './table.js';

/**
 * @typedef {import('./model.js').RetainingBlock & {key: ?string, key_member: ?string, index: ?number,
 *   through: import('./model.js').Block[], has_children: boolean, children: LargeObject[]}} LargeObject
 */
/** @typedef {LargeObject & {level: number}} LargeRow */

const MOST_OBJECTS = 1000;

/** @param {LargeObject} object */
function placeInContainer({key, key_member: member, index}) {
  return (index === null ? '' : `[${index}]`) +
    (key === null ? '' : `[${member ? `${member} = ` : ''}${key}]`);
}

/** @param {LargeRow} row */
function objectName(row) {
  const place = placeInContainer(row);
  const types = [row, ...row.through].map((block) => block.type ?? '?').join(' → ');
  const name = element('span', 'branch', place ? element('b', '', `${place} `) : '',
    row.has_children ? link(types, 'largest', {address: row.address}) : types,
    note(row.level ? row.owner.replace(/^.* → /, '') : shortPath(row.owner)));
  name.style.setProperty('--depth', String(row.level));
  return name;
}

/**
 * @param {LargeObject[]} objects
 * @returns {LargeRow[]}
 */
function flatten(objects, level = 0) {
  return objects.flatMap((object) => [{...object, level}, ...flatten(object.children, level + 1)]);
}

/**
 * @param {Record<string, string>} parameters
 * @param {AbortSignal} signal
 */
async function objectsView(parameters, signal) {
  /** @type {{block: ?LargeObject, rows: LargeObject[]} & Record<string, import('./model.js').Tally>} */
  const {block, rows, retained, rest} = await ask('largest', parameters, signal);
  /** @type {import('./table.js').Column<LargeRow>[]} */
  const columns = [
    {title: 'Object, and what holds it', show: objectName},
    {title: 'Address', show: (row) => addressLink(row.address), isWord: true},
    numberColumn('Retained', (row) => row.retained.bytes),
    shareColumn((row) => row.retained.bytes, retained.bytes),
    numberColumn('Blocks', (row) => row.retained.count, formatCount),
  ];
  return combine(
    block ? element('h2', '', `Beneath ${placeInContainer(block)} ${block.type ?? '?'} at `,
      addressLink(block.address)) : heading('The objects that retain the most'),
    block ? element('p', '', `It retains ${formatSize(retained.bytes)} in ${formatBlocks(retained.count)}. `,
      link('See the whole heap', 'largest')) : '',
    // Another order would part the rows from their parents.
    rows.length ? sortableTable(flatten(rows), columns.map((column) => ({...column, value: undefined}))) :
      remark(block ? 'It retains nothing but itself.' : 'There are none.'),
    rest.count ? element('p', 'dim', `The rest retain ${formatSize(rest.bytes)} in ${
      formatBlocks(rest.count)}. `, parameters.limit ? '' :
      link('List more', 'largest', {...parameters, limit: `${MOST_OBJECTS}`})) : '',
    data.served?.fields ? '' : remark('A snapshot holds no keys: serve the dump.'));
}

export function largestView() {
  const parameters = Object.fromEntries(['address', 'limit'].filter(recall).map((key) => [key, recall(key)]));
  return awaitedView((signal) => objectsView(parameters, signal));
}
