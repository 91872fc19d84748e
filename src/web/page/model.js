// The data that coreheap put in the page, and the trees that are built from it.

/** @typedef {{count: number, bytes: number, objects?: number}} Tally */
/** @typedef {Tally & {name: string}} Named */
/** @typedef {{address: string, size: number, state: string, type: ?string, owner: string}} Block */
/** @typedef {Block & {retained: Tally, new?: boolean}} RetainingBlock */
/**
 * @typedef {{function: ?string, file: ?string, line: ?number, module: ?string, inlined: boolean,
 *   pc?: string, offset?: string}} Frame
 */
/**
 * @typedef {{threads: (?number)[], faulted: boolean, cut: boolean,
 *   runs: {first: number, times: number, frames: Frame[]}[]}} Stack
 */
/** @typedef {{name: string, bytes_delta: number, count_delta: number}} Change */
/**
 * @typedef {Change & {declared_type: ?string, kind: string, confidence: string, growth: number,
 *   doubt: ?{why: string, remedy: string}, source: ?{file: string, line: ?number},
 *   mapped_delta: ?number, library: ?string, site: ?string, pool: ?string, grew: Change[],
 *   pinned_by: Change[]}} Suspect
 */
/**
 * @typedef {Named & {kind: string, whole: number, declared_type: ?string, file: ?string, line: ?number,
 *   confidence: ?string, main_type: ?Named}} Pile
 */
/** @typedef {{bytes_delta: number, used_delta: ?number}} ExtentChange */
/** @typedef {{bytes: number, in_dump: number, used: ?number}} Extent */
/** @typedef {Extent & {label: string, owner: ?string, confidence: ?string, count: number}} Region */
/**
 * @typedef {{name: string, kept: ?number} &
 *   Record<'live' | 'cached' | 'free' | 'pinned', Tally>} Usage
 */
/**
 * @typedef {Named & {direct: Tally, indirect: Tally, pooled?: Tally, samples: string[],
 *   holds: Named[]}} Leak
 */
/**
 * @typedef {Record<'parent' | 'label' | 'type' | 'file' | 'line' | 'bytes' | 'count', number[]> &
 *   {objects?: number[], old_bytes?: number[], old_count?: number[], texts: string[]}} Columns
 */

/**
 * @typedef {object} Data
 * @property {string[]} inputs
 * @property {boolean} complete
 * @property {{code: string, message: string}[]} warnings
 * @property {?string} program
 * @property {?string} cpu
 * @property {?number} pid
 * @property {?number} signal
 * @property {?string} exception
 * @property {?number} exception_code
 * @property {?{title: string, signal_name: ?string}} crash
 * @property {?string} fault_address
 * @property {string[]} allocators
 * @property {?Tally} live
 * @property {?Tally} pooled
 * @property {?Tally} free
 * @property {?Tally} leaked
 * @property {?Tally} typed
 * @property {?Tally} stack_only
 * @property {?Columns} owners
 * @property {?(Named & {waste: number})[]} types
 * @property {?Record<'owners' | 'types', Tally & {rows: (Named & {waste: number})[]}>} outside
 * @property {?Leak[]} leaks
 * @property {?Leak[]} leak_sites
 * @property {?{tree: Columns, rows: (Named & {cumulative: Tally})[], sampling_period: ?number}} sites
 * @property {?{by: string, suspects: Suspect[], rows: Change[], total: ?(Change & {old: Tally}),
 *   memory: ?Record<string, ?ExtentChange>, moved: ?Tally, suggested_hints: Named[]}} diff
 * @property {?number} growth
 * @property {Pile[]} piles
 * @property {?(Record<string, ?Extent> & {summary: string, total: Extent,
 *   used_summary: ?string, used_basis: ?string, regions: ?Region[],
 *   largest_mappings: (Extent & {use: string, path: ?string, start: string})[]})} memory
 * @property {?{owners: (Named & {type: ?string, pinned: number})[], total: Usage,
 *   allocators: {name: string, total: Usage, classes: Usage[], arenas: Usage[]}[]}} fragmentation
 * @property {Stack[]} stacks
 * @property {{path: ?string, build_id: ?string, start: string, debug: ?string}[]} modules
 * @property {?{blocks: boolean, fields: boolean, new_blocks: boolean, new_blocks_unknown: ?string}} served
 */

/**
 * Figures include all that lies beneath a node, except for those named `own`.
 * @typedef {object} TreeNode
 * @property {?TreeNode} parent
 * @property {TreeNode[]} children
 * @property {number} depth
 * @property {string} label
 * @property {string} type
 * @property {string} place
 * @property {number} own
 * @property {number} ownCount
 * @property {number} ownObjects
 * @property {number} ownGain
 * @property {number} bytes
 * @property {number} count
 * @property {number} objects
 * @property {number} delta
 * @property {number} countDelta
 * @property {number} gain the bytes by which its growing parts grew
 */

/** @typedef {{nodes: TreeNode[], isDiff: boolean, ofCalls: boolean}} Tree */

// What is shown at each end of a long path.
const END_STEPS = 4;

/** @type {Data} */
export const data = JSON.parse(document.getElementById('data')?.textContent ?? '');

/**
 * In the columns, the top is first and a parent comes before its children.
 * @param {Columns} columns
 * @param {boolean} ofCalls
 * @returns {Tree}
 */
export function buildTree(columns, ofCalls) {
  const {texts, old_bytes: oldBytes = columns.bytes, old_count: oldCount = columns.count} = columns;
  /** @type {TreeNode[]} */
  const nodes = [];
  columns.bytes.forEach((bytes, i) => {
    const parent = i ? nodes[columns.parent[i]] : null;
    const count = columns.count[i];
    const objects = columns.objects?.[i] ?? 0;
    const delta = bytes - oldBytes[i];
    nodes.push({
      parent,
      children: [],
      depth: parent ? parent.depth + 1 : 0,
      label: i ? texts[columns.label[i]] : 'live heap',
      type: texts[columns.type[i]],
      place: columns.file[i] ? `${texts[columns.file[i]]}:${columns.line[i]}` : '',
      own: bytes,
      ownCount: count,
      ownObjects: objects,
      ownGain: Math.max(delta, 0),
      bytes,
      count,
      objects,
      delta,
      countDelta: count - oldCount[i],
      gain: Math.max(delta, 0),
    });
    parent?.children.push(nodes[i]);
  });
  for (const node of [...nodes].reverse()) {
    if (!node.parent) continue;
    node.parent.bytes += node.bytes;
    node.parent.count += node.count;
    node.parent.objects += node.objects;
    node.parent.delta += node.delta;
    node.parent.countDelta += node.countDelta;
    node.parent.gain += node.gain;
  }
  return {nodes, isDiff: oldBytes !== columns.bytes, ofCalls};
}

/**
 * The node and those above it, the top first.
 * @param {TreeNode} node
 * @returns {TreeNode[]}
 */
export function lineage(node) {
  return node.parent ? [...lineage(node.parent), node] : [node];
}

/**
 * The end of an owner's path: whole steps, of at least `length` characters if it has so many.
 * @param {TreeNode} node
 * @param {number} length
 */
function pathEnd(node, length) {
  let path = node.label;
  for (; node.parent?.parent && path.length < length; node = node.parent) {
    path = node.parent.label + (/^[.[]/.test(node.label) ? '' : ' → ') + path;
  }
  return path;
}

/**
 * An owner's path as the commands print it.
 * @param {TreeNode} node
 */
export function pathOf(node) {
  return pathEnd(node, Infinity);
}

/**
 * @param {Tree} tree
 * @param {string} path
 */
export function nodesAt(tree, path) {
  return tree.nodes.filter((node) => path.endsWith(node.label) && pathOf(node) === path);
}

/**
 * A path, with the middle of a long one left out.
 * @param {string} path
 */
export function shortPath(path) {
  const steps = path.split(' → ');
  const omitted = steps.length - 2 * END_STEPS;
  if (omitted > 1) steps.splice(END_STEPS, omitted, `(${omitted} more)`);
  return steps.join(' → ');
}

/**
 * The nodes whose label, type or place holds the text, or whose path has it up to the last step.
 * @param {Tree} tree
 * @param {string} query in lower case
 */
export function findNodes(tree, query) {
  const spansSteps = /[.[→]/.test(query);
  /** @param {TreeNode} node */
  const endsHere = (node) => {
    const path = pathEnd(node, node.label.length + query.length).toLowerCase();
    const at = path.lastIndexOf(query);
    return at >= 0 && at + query.length > path.length - node.label.length;
  };
  return tree.nodes.filter((node) => node.parent && (node.type.toLowerCase().includes(query) ||
    node.place.toLowerCase().includes(query) ||
    (spansSteps ? endsHere(node) : node.label.toLowerCase().includes(query))));
}
