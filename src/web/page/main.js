// The frame of the page: tabs, search and colours. The part of the URL after # names the view.
import {link} from './dom.js';
import {blockView, blocksView, sqlView} from './drill.js';
import {baseName} from './format.js';
import {data} from './model.js';
import {leaksView, overviewView, sitesView, typesView} from './overview.js';
import {fragmentationView, memoryView, modulesView, threadsView} from './process.js';

/**
 * A view with a title has a tab, and keeps its state while another is shown.
 * @type {{name: string, title?: string, isKnown: unknown,
 *   make: (parameters: URLSearchParams) => import('./dom.js').View}[]}
 */
const VIEWS = [
  {name: 'overview', title: 'Overview', isKnown: true, make: overviewView},
  {name: 'types', title: 'Types', isKnown: data.types, make: typesView},
  {name: 'leaks', title: 'Leaks', isKnown: data.types, make: leaksView},
  {name: 'sites', title: 'Sites', isKnown: data.sites, make: sitesView},
  {name: 'memory', title: 'Memory', isKnown: data.memory, make: memoryView},
  {name: 'fragmentation', title: 'Fragmentation', isKnown: data.fragmentation, make: fragmentationView},
  {name: 'threads', title: 'Threads', isKnown: data.threads.length, make: threadsView},
  {name: 'modules', title: 'Modules', isKnown: data.modules.length, make: modulesView},
  {name: 'sql', title: 'SQL', isKnown: data.served, make: sqlView},
  {name: 'blocks', isKnown: data.served?.blocks, make: blocksView},
  {name: 'block', isKnown: data.served?.blocks, make: blockView},
].filter((view) => view.isKnown);

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

const searchBox = /** @type {HTMLInputElement} */ (byId('search'));
/** @type {Map<string, import('./dom.js').View>} */
const madeViews = new Map();
/** @type {import('./dom.js').View | undefined} */
let currentView;

function refresh() {
  currentView?.update?.(searchBox.value.trim().toLowerCase().replace(/\s*->\s*/g, ' → '));
}

function endSearch() {
  searchBox.value = '';
  refresh();
}

function navigate() {
  const [name, query] = location.hash.slice(1).split('?');
  const view = VIEWS.find((other) => other.name === name) ?? VIEWS[0];
  currentView = madeViews.get(view.name) ?? view.make(new URLSearchParams(query));
  if (view.title) madeViews.set(view.name, currentView);
  for (const tab of byId('tabs').querySelectorAll('a')) {
    if (tab.hash === `#${view.name}`) tab.setAttribute('aria-current', 'page');
    else tab.removeAttribute('aria-current');
  }
  byId('view').replaceChildren(...currentView.content);
  if (!view.title) {
    byId('view').focus();
    scrollTo(0, 0);
  }
  refresh();
}

/** @param {boolean} [isDark] the other one, unless it is given */
function setTheme(isDark) {
  document.documentElement.classList.toggle('dark', isDark);
  refresh();
}

/** @param {KeyboardEvent} event */
function onPageKey(event) {
  const address = searchBox.value.trim();
  if (event.target === searchBox) {
    if (event.key === 'Escape') endSearch();
    if (event.key === 'Enter' && data.served?.blocks && /^0x[0-9a-f]+$/i.test(address)) {
      searchBox.value = '';
      location.hash = `block?address=${address}`;
    }
  } else if (event.key === '/' && !(event.target instanceof HTMLTextAreaElement)) {
    event.preventDefault();
    searchBox.focus();
  }
}

function start() {
  const program = baseName(data.program ?? 'heap');
  document.title = `${program} · coreheap`;
  byId('title').textContent = program;
  byId('inputs').textContent =
    [data.inputs.join(' → '), data.pid && `pid ${data.pid}`, data.cpu].filter(Boolean).join('  ·  ');
  byId('tabs').append(...VIEWS.flatMap(({name, title}) => title ? [link(title, name)] : []));

  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
  byId('theme').addEventListener('click', () => setTheme());
  searchBox.addEventListener('input', refresh);
  document.addEventListener('endsearch', endSearch);
  document.addEventListener('keydown', onPageKey);
  addEventListener('resize', refresh);
  addEventListener('hashchange', navigate);
  setTheme(prefersDark.matches);
  navigate();
}

start();
