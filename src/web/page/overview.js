// The views of the heap: the answer, types and allocation sites.
import {blocksLink, button, drillLink, element, figure, heading, note, remark} from './dom.js';
import {formatBlocks, formatChange, formatCount, formatHeld, formatPlace, formatShare, formatSize}
  from './format.js';
import {growthDetails, suspectsAnswer} from './growth.js';
import {buildTree, data, pathOf, shortPath} from './model.js';
import {crashNotice} from './notices.js';
import {changeColumn, changeText, combine, numberColumn, objectColumns, plainTable, shareColumn,
  sortableTable, textColumn} from './table.js';
import {treeView} from './tree.js';

const ANSWER_ROWS = 5;

/** @param {import('./model.js').Tally} free */
function freeFigure(free) {
  const {memory} = data;
  const allocators = data.allocators.join(' and ');
  if (!memory?.used_basis) return figure('Free', formatSize(free.bytes), `in ${allocators}`);
  const kept = (memory.cached?.used ?? 0) + (memory.free?.used ?? 0);
  return figure('Free', formatSize(kept), `kept in memory by ${allocators}`);
}

/** @param {import('./model.js').Tally} live */
function headline(live) {
  const {free, leaked, pooled, typed} = data;
  const total = data.diff?.total;
  const used = data.memory?.total.used;
  return element('div', 'figures',
    figure('Live heap', formatSize(live.bytes), formatBlocks(live.count)),
    total ? figure(`Growth from ${formatSize(total.old.bytes)}`, changeText(total.bytes_delta),
      formatChange(total.count_delta, formatBlocks)) : '',
    pooled?.count ? figure('Pooled', formatSize(pooled.bytes),
      formatHeld({count: 0, objects: pooled.count})) : '',
    leaked ? figure('Leaked', formatSize(leaked.bytes), formatBlocks(leaked.count)) :
      figure('Leaked', 'unknown', 'not all pointers are known'),
    free ? freeFigure(free) : '',
    used ? figure('Used', formatSize(used), 'by the whole process') : '',
    typed && live.bytes ? figure('Typed', formatShare(typed.bytes, live.bytes), 'of the live bytes') : '');
}

/**
 * A function has a node for each stack that leads to it, so sites come from their own table.
 * @param {import('./model.js').Tree} tree
 */
function largestOf(tree) {
  if (tree.ofCalls) {
    return (data.sites?.rows ?? []).filter((row) => row.bytes).slice(0, ANSWER_ROWS)
      .map((row) => ({...row, type: '', place: ''}));
  }
  return tree.nodes.filter((node) => node.own).sort((a, b) => b.own - a.own).slice(0, ANSWER_ROWS)
    .map((node) => ({...node, name: pathOf(node), bytes: node.own, count: node.ownCount,
      objects: node.ownObjects}));
}

/**
 * @param {import('./model.js').Tree} tree
 * @param {(name: string) => void} choose
 */
function largestAnswer(tree, choose) {
  /** @type {(import('./model.js').Named & {type: string, place: string})[]} */
  const largest = largestOf(tree);
  if (!largest.length) return [heading(data.complete ? 'The heap is empty' : 'No block was found')];
  return [
    heading(tree.ofCalls ? 'Largest sites' : 'Largest owners'),
    plainTable(largest, [
      textColumn(tree.ofCalls ? 'Site' : 'Owner', (row) => row.name, (row) => [
        button(shortPath(row.name), 'plain link', () => choose(row.name)),
        note(row.type, row.place),
      ]),
      numberColumn('Own bytes', (row) => row.bytes),
      shareColumn((row) => row.bytes, tree.nodes[0].bytes),
      numberColumn('Blocks', (row) => row.count, formatCount),
      ...objectColumns(largest),
    ]),
  ];
}

/** @param {import('./model.js').Pile} pile */
function pileNotes({kind, name, confidence, main_type: type}) {
  return [
    kind === 'heap' ? blocksLink('blocks', {under: name}) :
      element('div', 'dim', `In ${kind} mappings, outside the heap`),
    confidence === 'guess' ? element('div', 'dim', 'Its owner is a guess') : '',
    type ? element('div', 'dim',
      `${formatSize(type.bytes)} in ${formatBlocks(type.count)} of ${type.name}`) : '',
  ];
}

/** @param {(name: string) => void} [choose] shows an owner in the tree, which has only the heap's */
function pilesAnswer(choose) {
  if (!data.piles.length) return '';
  return element('section', 'piles', heading('Memory piles up in'), plainTable(data.piles, [
    textColumn('Owner', (row) => row.name, (row) => [
      choose && row.kind === 'heap' ? button(shortPath(row.name), 'plain link', () => choose(row.name)) :
        shortPath(row.name),
      note(row.declared_type, formatPlace(row)),
      ...pileNotes(row),
    ]),
    numberColumn('Bytes', (row) => row.bytes),
    shareColumn((row) => row.bytes, data.piles[0].whole),
    numberColumn('Number', (row) => row.count, formatCount),
  ]));
}

/**
 * @param {'owners' | 'types'} key
 * @param {string} title of the names
 */
function outsideTable(key, title) {
  if (!data.outside) return [];
  const {rows, bytes} = data.outside[key];
  return [heading('In pools outside malloc'), sortableTable(rows, [
    textColumn(title, (row) => row.name, (row) => key === 'types' ?
      drillLink(row.name, 'blocks', {type: row.name}) :
      drillLink(shortPath(row.name), 'blocks', {owner: row.name})),
    numberColumn('Bytes', (row) => row.bytes),
    shareColumn((row) => row.bytes, bytes),
    numberColumn('Slabs', (row) => row.count, formatCount),
    ...objectColumns(rows),
    numberColumn('Spare capacity', (row) => row.waste),
  ], {name: 'pools'})];
}

export function overviewView() {
  const columns = data.owners ?? data.sites?.tree;
  if (!data.live || !columns) {
    return combine(crashNotice(), heading('No heap could be read'),
      remark('The other views show what is known of the process.'), pilesAnswer(), ...growthDetails());
  }
  const tree = buildTree(columns, !data.owners);
  const view = treeView(tree);
  /** @param {string} name */
  const revealNamed = (name) => {
    const named = tree.nodes.filter((node) => name.endsWith(node.label) &&
      (tree.ofCalls ? node.label : pathOf(node)) === name);
    view.reveal(named.sort((a, b) => b.delta - a.delta || b.own - a.own)[0] ?? tree.nodes[0]);
  };
  const answer = element('section', 'answer', ...data.diff?.total ?
    suspectsAnswer(data.diff.suspects, revealNamed) : largestAnswer(tree, revealNamed));
  if (data.diff && !data.diff.total) {
    answer.prepend(element('p', 'warning', 'The old input has no heap to compare with.'));
  }
  return combine(crashNotice(), headline(data.live), pilesAnswer(revealNamed), answer, ...growthDetails(),
    data.live.count || tree.isDiff ? view : '', ...outsideTable('owners', 'Owner'));
}

export function typesView() {
  const isDiff = data.diff?.by === 'type' && data.diff.total;
  const rows = new Map(data.types?.map((row) => [row.name, {...row, bytes_delta: 0, count_delta: 0}]));
  for (const change of isDiff ? data.diff?.rows ?? [] : []) {
    rows.set(change.name, {bytes: 0, count: 0, waste: 0, ...rows.get(change.name), ...change});
  }
  const sorted = [...rows.values()].sort((a, b) => b.bytes_delta - a.bytes_delta);
  /** @type {import('./table.js').Column<typeof sorted[0]>[]} */
  const changes = [
    changeColumn('Growth', (row) => row.bytes_delta),
    changeColumn('New blocks', (row) => row.count_delta, formatCount),
  ];
  return combine(heading('Live blocks by type'), sortableTable(sorted, [
    textColumn('Type', (row) => row.name, (row) => drillLink(row.name, 'blocks', {type: row.name})),
    ...isDiff ? changes : [],
    numberColumn('Bytes', (row) => row.bytes),
    shareColumn((row) => row.bytes, data.live?.bytes ?? 0),
    numberColumn('Blocks', (row) => row.count, formatCount),
    ...objectColumns(sorted),
    numberColumn('Spare capacity', (row) => row.waste),
  ]), ...outsideTable('types', 'Type'));
}

export function sitesView() {
  const {sites} = data;
  if (!sites) return combine();
  return combine(heading('Functions that allocated'),
    sites.sampling_period ? remark(`Sampled once in ${formatSize(sites.sampling_period)}, ` +
      'so these figures are estimates.') : '',
    sortableTable(sites.rows.filter((row) => row.count), [
      textColumn('Site', (row) => row.name),
      numberColumn('Bytes', (row) => row.bytes),
      shareColumn((row) => row.bytes, data.live?.bytes ?? 0),
      numberColumn('Blocks', (row) => row.count, formatCount),
      numberColumn('With callees', (row) => row.cumulative.bytes),
    ]),
    data.owners ? treeView(buildTree(sites.tree, true)) : '');
}
