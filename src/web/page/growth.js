// What a comparison adds to the overview: the suspects, and the change in the whole process.
import {blocksLink, button, element, heading, note, remark} from './dom.js';
import {formatBlocks, formatChange, formatCount, formatPlace, formatSize} from './format.js';
import {data, shortPath} from './model.js';
import {changeColumn, plainTable, shareColumn, textColumn, wordColumn} from './table.js';

const SHOWN_CHANGES = 3;

// The parts of the process, each with the uses that it adds up and the one that it leaves out.
const MEMORY_PARTS = [
  {name: 'Live heap', uses: ['live']},
  {name: 'Free in the allocator', uses: ['cached', 'free']},
  {name: 'Allocator overhead', uses: ['overhead']},
  {name: 'Heap that could not be walked', uses: ['unwalked']},
  {name: 'Thread stacks', uses: ['stacks']},
  {name: 'Anonymous mappings', uses: ['other']},
  {name: 'Shared memory', uses: ['shared']},
  {name: 'Mapped files', uses: ['files'], without: 'shared'},
  {name: 'The whole process', uses: ['total']},
];

/**
 * @param {string} label
 * @param {import('./model.js').Change[]} changes
 */
function changesLine(label, changes) {
  const parts = changes.slice(0, SHOWN_CHANGES)
    .map((change) => `${change.name} ${formatChange(change.bytes_delta)}`);
  return parts.length ? `${label}: ${parts.join(', ')}` : '';
}

/** @param {import('./model.js').Suspect} suspect */
function suspectNotes({doubt, library, site, pool, mapped_delta: mapped, grew, pinned_by: pinners}) {
  return [
    doubt && `A guess: ${doubt.why}. To settle it: ${doubt.remedy}.`,
    library && `Inside ${library}, which has no debug information`,
    pool && `In the pool ${pool}`,
    site && `Allocated in ${site}`,
    mapped && `${formatChange(mapped)} mapped`,
    changesLine('Grew', grew),
    changesLine('Pinned by', pinners),
  ].flatMap((line) => line ? [element('div', 'dim', line)] : []);
}

/** @param {import('./model.js').Suspect} suspect */
function suspectBlocks({name, kind}) {
  if (!data.owners || kind !== 'heap') return '';
  return data.served?.new_blocks ? blocksLink('new blocks', {under: name, age: 'new'}) :
    blocksLink('blocks', {under: name});
}

/**
 * @param {import('./model.js').Suspect[]} suspects
 * @param {(name: string) => void} choose shows an owner in the tree, which has only the heap's
 */
export function suspectsAnswer(suspects, choose) {
  if (!suspects.length) return [heading('No suspect: nothing kept growing')];
  return [
    heading(suspects.length > 1 ? 'Prime suspects' : 'Prime suspect'),
    plainTable(suspects, [
      textColumn(data.owners ? 'Owner' : 'Site', (row) => row.name, (row) => [
        row.kind === 'heap' ? button(shortPath(row.name), 'plain link', () => choose(row.name)) :
          shortPath(row.name),
        note(row.declared_type, row.source && formatPlace(row.source)),
        suspectBlocks(row),
        ...suspectNotes(row),
      ]),
      wordColumn('Kind', (row) => row.kind),
      wordColumn('Confidence', (row) => row.confidence),
      changeColumn('Growth', (row) => row.growth),
      shareColumn((row) => row.growth, data.growth ?? 0),
      changeColumn('Number', (row) => row.count_delta, formatCount),
    ]),
  ];
}

/** @param {Record<string, ?import('./model.js').ExtentChange>} memory */
function memoryChanges(memory) {
  const rows = MEMORY_PARTS.map(({name, uses, without = ''}) => {
    /** @param {'bytes_delta' | 'used_delta'} key */
    const sum = (key) => uses.reduce((total, use) => total + (memory[use]?.[key] ?? 0),
      -(memory[without]?.[key] ?? 0));
    return {name, mapped: sum('bytes_delta'), used: sum('used_delta')};
  }).filter((row) => row.mapped || row.used);
  if (!rows.length) return [];
  /** @type {import('./table.js').Column<typeof rows[0]>[]} */
  const used = memory.total?.used_delta === null ? [] : [changeColumn('Used', (row) => row.used)];
  return [heading('Change in the whole process'), plainTable(rows, [
    textColumn('Part', (row) => row.name), ...used, changeColumn('Mapped', (row) => row.mapped),
  ])];
}

export function growthDetails() {
  if (!data.diff) return [];
  const {memory, moved, suggested_hints: hints} = data.diff;
  return [element('section', 'growth',
    moved?.count ? remark(`${formatSize(moved.bytes)} in ${formatBlocks(moved.count)} only ` +
      'changed owner. That is no growth, but the tree shows it.') : '',
    ...hints.slice(0, SHOWN_CHANGES).map((hint) => remark(
      `The hint "${hint.name} = TYPE *" would explain ${formatSize(hint.bytes)} of the growth.`)),
    ...memory ? memoryChanges(memory) : [])];
}
