// The frame of the page: its tabs and colours, and the view that the address names.
import {blockView} from './block.js';
import {blocksView} from './blocks.js';
import {findView, stringsView} from './contents.js';
import {byId, link} from './dom.js';
import {baseName} from './format.js';
import {largestView} from './largest.js';
import {leaksView} from './leaks.js';
import {data} from './model.js';
import {warningNotices} from './notices.js';
import {overviewView, sitesView, typesView} from './overview.js';
import {fragmentationView, memoryView, modulesView} from './process.js';
import {showSearch, startSearch} from './search.js';
import {sqlView} from './sql.js';
import {threadsView} from './stacks.js';
import {hashOf, recall, soughtText, viewName, viewState} from './state.js';

/**
 * A view with a title has a tab.
 * @type {{name: string, title?: string, isKnown: unknown, make: () => import('./dom.js').View}[]}
 */
const VIEWS = [
  {name: 'overview', title: 'Overview', isKnown: true, make: overviewView},
  {name: 'types', title: 'Types', isKnown: data.types, make: typesView},
  {name: 'largest', title: 'Largest', isKnown: data.served?.blocks, make: largestView},
  {name: 'strings', title: 'Strings', isKnown: data.served?.fields, make: stringsView},
  {name: 'find', title: 'Find', isKnown: data.served?.fields, make: findView},
  {name: 'leaks', title: 'Leaks', isKnown: data.types, make: leaksView},
  {name: 'sites', title: 'Sites', isKnown: data.sites, make: sitesView},
  {name: 'memory', title: 'Memory', isKnown: data.memory, make: memoryView},
  {name: 'fragmentation', title: 'Fragmentation', isKnown: data.fragmentation, make: fragmentationView},
  {name: 'threads', title: 'Threads', isKnown: data.stacks.length, make: threadsView},
  {name: 'modules', title: 'Modules', isKnown: data.modules.length, make: modulesView},
  {name: 'sql', title: 'SQL', isKnown: data.served, make: sqlView},
  {name: 'blocks', isKnown: data.served?.blocks, make: blocksView},
  {name: 'block', isKnown: data.served?.blocks, make: blockView},
].filter((view) => view.isKnown);

/**
 * The last view of each name, which is shown again as it was left if the address has the same state.
 * @type {Map<string, {view: import('./dom.js').View, state: string}>}
 */
const madeViews = new Map();

function currentKind() {
  return VIEWS.find(({name}) => name === viewName()) ?? VIEWS[0];
}

// The search is left out where it goes along from tab to tab.
function ownState() {
  const state = viewState();
  if (currentKind().title) state.delete('q');
  return state.toString();
}

function refresh() {
  showSearch();
  madeViews.get(currentKind().name)?.view.update?.(soughtText());
}

function noteState() {
  const made = madeViews.get(currentKind().name);
  if (made) made.state = ownState();
  for (const tab of byId('tabs').querySelectorAll('a')) {
    const name = tab.dataset.view ?? '';
    const state = new URLSearchParams(madeViews.get(name)?.state);
    if (recall('q')) state.set('q', recall('q'));
    tab.href = hashOf(name, state);
    if (name === currentKind().name) tab.setAttribute('aria-current', 'page');
    else tab.removeAttribute('aria-current');
  }
}

function navigate() {
  const {name, title, make} = currentKind();
  let made = madeViews.get(name);
  const isNew = made?.state !== ownState();
  if (!made || isNew) madeViews.set(name, made = {view: make(), state: ownState()});
  noteState();
  byId('view').replaceChildren(...made.view.content);
  if (isNew && (!title || recall('address'))) {
    byId('view').focus();
    scrollTo(0, 0);
  }
  if (name === 'find') byId('view').querySelector('input')?.focus();
  refresh();
}

/** @param {boolean} [isDark] the other one, unless it is given */
function setTheme(isDark) {
  document.documentElement.classList.toggle('dark', isDark);
  refresh();
}

function start() {
  const program = baseName(data.program ?? 'heap');
  document.title = `${program} · coreheap`;
  byId('title').textContent = program;
  byId('inputs').textContent =
    [data.inputs.join(' → '), data.pid && `pid ${data.pid}`, data.cpu].filter(Boolean).join('  ·  ');
  byId('warnings').append(...warningNotices());
  for (const {name, title} of VIEWS) {
    if (title) byId('tabs').appendChild(link(title, name)).dataset.view = name;
  }

  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
  byId('theme').addEventListener('click', () => setTheme());
  startSearch(refresh);
  document.addEventListener('statechange', noteState);
  addEventListener('resize', refresh);
  addEventListener('hashchange', navigate);
  setTheme(prefersDark.matches);
  navigate();
}

start();
