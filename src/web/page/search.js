// The search box: it filters the open view, and Enter goes to the first match or to an address.
import {byId} from './dom.js';
import {data} from './model.js';
import {hashOf, recall, remember} from './state.js';

const searchBox = /** @type {HTMLInputElement} */ (byId('search'));

/** @param {string} text */
function looksLikeAddress(text) {
  return /^0x/i.test(text) || (/^[0-9a-f]{6,}$/i.test(text) && /\d/.test(text));
}

function focusFirstMatch() {
  if (document.activeElement !== searchBox) return;
  if (byId('view').querySelector('[aria-busy]')) {
    document.addEventListener('answered', focusFirstMatch, {once: true});
    return;
  }
  const match = byId('view').querySelector('.match');
  if (!(match instanceof HTMLElement)) return;
  if (!match.hasAttribute('tabindex')) match.tabIndex = -1;
  // A row of a tree takes keys itself.
  (!match.hasAttribute('aria-level') && match.querySelector('a') || match).focus();
}

// Brings the box in line with the address.
export function showSearch() {
  if (searchBox.value !== recall('q')) searchBox.value = recall('q');
  const hint = byId('hint');
  hint.hidden = !looksLikeAddress(recall('q').trim());
  hint.textContent = data.served?.blocks ? 'Press Enter to see what is at this address.' :
    'To see what is at an address, run `coreheap serve` on the dump.';
}

/** @param {() => void} refresh redraws the open view */
export function startSearch(refresh) {
  // Only the first letter adds a step to the history.
  function onInput() {
    remember({q: searchBox.value}, Boolean(searchBox.value && recall('q')));
    refresh();
  }

  function endSearch() {
    searchBox.value = '';
    onInput();
  }

  searchBox.addEventListener('input', onInput);
  document.addEventListener('endsearch', endSearch);
  searchBox.addEventListener('keydown', (event) => {
    if (event.key === 'Escape') endSearch();
    if (event.key !== 'Enter') return;
    event.preventDefault();
    const address = searchBox.value.trim();
    if (!data.served?.blocks || !looksLikeAddress(address)) return focusFirstMatch();
    remember({q: ''}, true);
    location.hash = hashOf('block', {address});
    refresh();
  });
  document.addEventListener('keydown', (event) => {
    const {key, target} = event;
    if (key !== '/' || target instanceof HTMLTextAreaElement || target instanceof HTMLInputElement) return;
    event.preventDefault();
    searchBox.focus();
  });
}
