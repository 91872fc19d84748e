// The views of the process: its memory, fragmentation and modules.
import {element, figure, heading, note, remark} from './dom.js';
import {baseName, formatCount, formatShare, formatSize} from './format.js';
import {data} from './model.js';
import {combine, numberColumn, shareColumn, sortableTable, textColumn, wordColumn} from './table.js';

/** @typedef {import('./model.js').Extent & {name: string, takesNoMemory?: boolean}} NamedExtent */

const USES = {
  live: 'live heap',
  cached: 'free, in the allocator\'s caches',
  free: 'free in the allocator',
  overhead: 'allocator overhead',
  unwalked: 'heap that could not be walked',
  stacks: 'thread stacks',
  files: 'mapped files',
  shared: 'of the mapped files, shared memory',
  other: 'other mappings',
};

/** @type {Record<string, string>} */
const BASES = {
  'resident': 'Used bytes are those of resident pages.',
  'not-zero': 'Used bytes are those of pages that the dump holds, and that are not all zeros.',
};

/** @param {import('./model.js').Region[]} regions */
function regionTable(regions) {
  return sortableTable(regions, [
    textColumn('Mappings', (row) => row.label),
    textColumn('Owner', (row) => row.owner ?? '',
      (row) => row.owner ? [row.owner, note(row.confidence)] : []),
    numberColumn('Used', (row) => row.used),
    numberColumn('Mapped', (row) => row.bytes),
    numberColumn('Count', (row) => row.count, formatCount),
  ]);
}

/** @param {{use: string, path: ?string, start: string}} mapping */
function mappingName({use, path, start}) {
  if (!path) return `anonymous memory at ${start}`;
  // The vdso's name is in brackets.
  return use === 'files' || path.startsWith('[') ? path : `static data of ${baseName(path)}`;
}

export function memoryView() {
  const {memory} = data;
  if (!memory) return combine();
  const share = shareColumn((/** @type {NamedExtent} */ row) => row.used ?? row.bytes,
    memory.total.used ?? memory.total.bytes);
  /**
   * @param {string} title
   * @param {NamedExtent[]} rows
   * @param {NamedExtent[]} totals
   */
  const extents = (title, rows, totals = []) => sortableTable(rows, [
    textColumn(title, (row) => row.name),
    numberColumn('Used', (row) => row.used),
    {...share, show: (row) => row.takesNoMemory ? '' : share.show(row)},
    numberColumn('Mapped', (row) => row.bytes),
    numberColumn('In the dump', (row) => row.in_dump),
  ], {totals});
  const reserved = {name: 'reserved address space, which takes no memory', takesNoMemory: true};
  return combine(heading(memory.used_summary ?? memory.summary),
    remark(memory.used_basis ? `${BASES[memory.used_basis]} ${memory.summary}.` :
      'These are sizes of mappings: this snapshot does not tell which pages were used.'),
    extents('Use', Object.entries(USES).flatMap(([key, name]) => {
      const extent = memory[key];
      return extent?.bytes ? [{name, ...extent}] : [];
    }), [{name: 'total', ...memory.total}, ...memory.reserved ? [{...reserved, ...memory.reserved}] : []]),
    ...memory.regions ? [heading('Outside the heap'), regionTable(memory.regions)] : [],
    heading('Largest mappings outside the heap and the stacks'),
    extents('Mapping', memory.largest_mappings.map((row) => ({...row, name: mappingName(row)}))));
}

/**
 * @param {string} title
 * @param {import('./model.js').Usage[]} rows
 * @param {{name: string, total: import('./model.js').Usage}} allocator
 */
function usageTable(title, rows, {name, total}) {
  return sortableTable(rows, [
    textColumn(title, (row) => row.name),
    numberColumn('Live', (row) => row.live.bytes),
    numberColumn('Cached', (row) => row.cached.bytes),
    numberColumn('Kept', (row) => row.kept ?? row.free.bytes),
    numberColumn('Returned', (row) => row.kept === null ? null : row.free.bytes - row.kept),
    numberColumn('Pinned', (row) => row.pinned.bytes),
  ], {name: `${name} ${title}`.toLowerCase().replace(/ /g, '-'), totals: [{...total, name: 'total'}]});
}

/** @param {import('./model.js').Usage} total */
function usageFigures({live, cached, free, kept, pinned}) {
  const unused = cached.bytes + (kept ?? free.bytes);
  return element('div', 'figures',
    figure('Unused', formatSize(unused),
      `cached or free, ${formatShare(unused, unused + live.bytes)} of the heap`),
    kept === null ? '' : figure('Returned', formatSize(free.bytes - kept),
      data.memory?.used_basis === 'not-zero' ? 'given back, never touched, or zeroed' :
        'given back or never touched'),
    figure('Pinned', formatSize(pinned.bytes),
      `in ${formatCount(pinned.count)} page${pinned.count === 1 ? '' : 's'}`));
}

export function fragmentationView() {
  if (!data.fragmentation) return combine();
  const {owners, allocators, total} = data.fragmentation;
  return combine(usageFigures(total), heading(owners.length ? 'What pins pages' : 'No page is pinned'),
    remark('A page is pinned when live blocks fill a quarter of it or less: it cannot be given back.'),
    owners.length ? sortableTable(owners, [
      textColumn('Owner', (row) => row.name, (row) => [row.name, note(row.type)]),
      numberColumn('Pinned', (row) => row.pinned),
      numberColumn('Live', (row) => row.bytes),
      numberColumn('Blocks', (row) => row.count, formatCount),
    ]) : '',
    ...allocators.flatMap((allocator) => [
      heading(`Where the free memory of ${allocator.name} lies`),
      allocator.arenas.length > 1 ? usageTable('Arena', allocator.arenas, allocator) : '',
      usageTable('Size class', allocator.classes, allocator),
    ]));
}

export function modulesView() {
  return combine(heading('Modules'), sortableTable(data.modules, [
    textColumn('Path', (row) => row.path ?? '?'),
    textColumn('Debug information', (row) => row.debug ?? '?'),
    wordColumn('Start', (row) => row.start),
    textColumn('Build-id', (row) => row.build_id ?? ''),
  ]));
}
