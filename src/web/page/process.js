// The views of the process: its memory, fragmentation, threads and modules.
import {element, heading, note, remark} from './dom.js';
import {formatCount, formatPlace} from './format.js';
import {data} from './model.js';
import {combine, numberColumn, shareColumn, sortableTable, textColumn} from './table.js';

const USES = {
  live: 'live heap',
  cached: 'free, in the allocator\'s caches',
  free: 'free, kept by the allocator',
  overhead: 'allocator overhead',
  unwalked: 'heap that could not be walked',
  stacks: 'thread stacks',
  files: 'mapped files',
  other: 'other mappings',
};

export function memoryView() {
  const {memory} = data;
  if (!memory) return combine();
  /**
   * @param {string} title
   * @param {(import('./model.js').Extent & {name: string})[]} rows
   */
  const extents = (title, rows) => sortableTable(rows, [
    textColumn(title, (row) => row.name),
    numberColumn('Bytes', (row) => row.bytes),
    shareColumn((row) => row.bytes, memory.total.bytes),
    numberColumn('In the dump', (row) => row.in_dump),
  ]);
  return combine(heading(memory.summary),
    remark('These are sizes of mappings: a dump does not tell which pages were resident.'),
    extents('Use', Object.entries(USES).flatMap(([key, name]) => {
      const extent = memory[key];
      return extent?.bytes ? [{name, ...extent}] : [];
    })),
    heading('Largest mappings outside the heap and the stacks'),
    extents('Mapping', memory.largest_mappings.map((row) =>
      ({...row, name: row.path ?? `anonymous memory at ${row.start}`}))));
}

/**
 * @param {string} title
 * @param {import('./model.js').Usage[]} rows
 */
function usageTable(title, rows) {
  return sortableTable(rows, [
    textColumn(title, (row) => row.name),
    numberColumn('Live', (row) => row.live.bytes),
    numberColumn('Cached', (row) => row.cached.bytes),
    numberColumn('Free', (row) => row.free.bytes - (row.returned ?? 0)),
    numberColumn('Returned', (row) => row.returned),
    numberColumn('Pinned', (row) => row.pinned.bytes),
  ]);
}

export function fragmentationView() {
  if (!data.fragmentation) return combine();
  const {owners, allocators} = data.fragmentation;
  return combine(heading(owners.length ? 'What pins pages' : 'No page is pinned'),
    remark('A page is pinned when live blocks fill a quarter of it or less: it cannot be given back.'),
    owners.length ? sortableTable(owners, [
      textColumn('Owner', (row) => row.name, (row) => [row.name, note(row.type)]),
      numberColumn('Pinned', (row) => row.pinned),
      numberColumn('Live', (row) => row.bytes),
      numberColumn('Blocks', (row) => row.count, formatCount),
    ]) : '',
    ...allocators.flatMap(({name, classes, arenas}) => [
      heading(`Where the free memory of ${name} lies`),
      arenas.length > 1 ? usageTable('Arena', arenas) : '',
      usageTable('Size class', classes),
    ]));
}

/** @param {import('./model.js').Frame[]} frames */
export function stackList(frames) {
  const list = element('ol', 'code', ...frames.map((frame) => element('li', '',
    frame.function ?? '?', note(formatPlace(frame) || frame.module, frame.inlined ? 'inlined' : ''))));
  list.start = 0;
  return frames.length ? list : remark('Its stack is not known.');
}

/** @returns {import('./dom.js').View} */
export function threadsView() {
  const cause = data.signal ? `signal ${data.signal}` : data.exception;
  /** @type {Map<string, typeof data.threads>} */
  const alike = new Map();
  data.threads.forEach((thread, i) => {
    const key = cause && !i ? '' : JSON.stringify(thread.frames);
    alike.set(key, [...alike.get(key) ?? [], thread]);
  });
  const sections = [...alike].map(([key, threads]) => {
    const ids = threads.map((thread) => thread.id ?? '?').join(', ');
    const title = threads.length > 1 ? `${threads.length} threads: ${ids}` : `Thread ${ids}`;
    const fault = data.fault_address ? ` at ${data.fault_address}` : '';
    return element('section', '', heading(key ? title : `${title}, which took ${cause}${fault}`),
      stackList(threads[0].frames));
  });
  return {
    content: sections,
    update: (query) => sections.forEach((section) => {
      section.hidden = !section.textContent?.toLowerCase().includes(query);
    }),
  };
}

export function modulesView() {
  return combine(heading('Modules'), sortableTable(data.modules, [
    textColumn('Path', (row) => row.path ?? '?'),
    textColumn('Debug information', (row) => row.debug ?? '?'),
    textColumn('Start', (row) => row.start),
    textColumn('Build-id', (row) => row.build_id ?? ''),
  ]));
}
