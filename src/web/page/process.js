// The views of the process: its memory, fragmentation, threads and modules.
import {button, element, heading, note, remark} from './dom.js';
import {formatCount, formatPlace} from './format.js';
import {data} from './model.js';
import {PAGE_ROWS, combine, numberColumn, shareColumn, sortableTable, textColumn}
  from './table.js';

const NAMED_THREADS = 12;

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

export function memoryView() {
  const {memory} = data;
  if (!memory) return combine();
  /**
   * @param {string} title
   * @param {(import('./model.js').Extent & {name: string})[]} rows
   */
  const extents = (title, rows) => sortableTable(rows, [
    textColumn(title, (row) => row.name),
    numberColumn('Used', (row) => row.used),
    shareColumn((row) => row.used ?? row.bytes, memory.total.used ?? memory.total.bytes),
    numberColumn('Mapped', (row) => row.bytes),
    numberColumn('In the dump', (row) => row.in_dump),
  ]);
  return combine(heading(memory.used_summary ?? memory.summary),
    remark(memory.used_basis ? `${BASES[memory.used_basis]} ${memory.summary}.` :
      'These are sizes of mappings: this snapshot does not tell which pages were used.'),
    extents('Use', Object.entries(USES).flatMap(([key, name]) => {
      const extent = memory[key];
      return extent?.bytes ? [{name, ...extent}] : [];
    })),
    ...memory.regions ? [heading('Outside the heap'), regionTable(memory.regions)] : [],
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
    numberColumn('Kept', (row) => row.kept ?? row.free.bytes),
    numberColumn('Returned', (row) => row.kept === null ? null : row.free.bytes - row.kept),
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

/** @param {import('./model.js').Frame} frame */
function frameItem(frame) {
  return element('li', '', frame.function ?? '?',
    note(formatPlace(frame) || frame.module, frame.inlined ? 'inlined' : ''));
}

/**
 * A stack that overflowed has tens of thousands of frames, so they come a page at a time.
 * @param {import('./model.js').Frame[]} frames
 */
export function stackList(frames) {
  if (!frames.length) return remark('Its stack is not known.');
  const list = element('ol', 'code');
  list.start = 0;
  const more = button('', '', extend);

  function extend() {
    const shown = list.childElementCount;
    list.append(...frames.slice(shown, shown + PAGE_ROWS).map(frameItem));
    more.textContent = `Show more (${formatCount(frames.length - list.childElementCount)} left)`;
    more.hidden = list.childElementCount === frames.length;
  }

  extend();
  return element('div', '', list, more);
}

/** @param {typeof data.threads} threads */
function threadsTitle(threads) {
  const ids = threads.slice(0, NAMED_THREADS).map((thread) => thread.id ?? '?').join(', ');
  if (threads.length === 1) return `Thread ${ids}`;
  return `${formatCount(threads.length)} threads: ${ids}${threads.length > NAMED_THREADS ? ', …' : ''}`;
}

/** @returns {import('./dom.js').View} */
export function threadsView() {
  const cause = data.signal ? `signal ${data.signal}` : data.exception;
  /** @type {Map<string, typeof data.threads>} */
  const alike = new Map();
  data.threads.forEach((thread, i) => {
    const key = cause && !i ? '' : JSON.stringify(thread.frames);
    if (!alike.has(key)) alike.set(key, []);
    alike.get(key)?.push(thread);
  });
  const groups = [...alike].map(([key, threads]) => {
    const {frames} = threads[0];
    const fault = data.fault_address ? ` at ${data.fault_address}` : '';
    const title = threadsTitle(threads) + (key ? '' : `, which took ${cause}${fault}`);
    const words = [title, ...threads.map((thread) => thread.id),
      ...frames.map((frame) => `${frame.function ?? ''} ${formatPlace(frame)} ${frame.module ?? ''}`)];
    return {
      section: element('section', '', heading(title), stackList(frames)),
      text: words.join('\n').toLowerCase(),
    };
  });
  return {
    content: groups.map(({section}) => section),
    update: (query) => groups.forEach(({section, text}) => {
      section.hidden = !text.includes(query);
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
