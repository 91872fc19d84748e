// What is shown is written in the address, as `#view?key=value`, so that Back, a reload and a copy
// of the address all lead to it. A view is made from these values, and records its user's changes.

export function viewName() {
  return location.hash.slice(1).split('?')[0];
}

export function viewState() {
  return new URLSearchParams(location.hash.replace(/^[^?]*/, ''));
}

/**
 * @param {string} view
 * @param {URLSearchParams | Record<string, string>} state
 */
export function hashOf(view, state) {
  return `#${view}?${new URLSearchParams(state)}`.replace(/\?$/, '');
}

/** @param {string} key */
export function recall(key) {
  return viewState().get(key) ?? '';
}

/**
 * @param {Record<string, string>} changes an empty value removes its key
 * @param {boolean} amends the last step of the history, in place of adding one
 */
export function remember(changes, amends = false) {
  if (Object.entries(changes).every(([key, value]) => recall(key) === value)) return;
  const state = viewState();
  for (const [key, value] of Object.entries(changes)) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  history[amends ? 'replaceState' : 'pushState'](null, '', hashOf(viewName(), state));
  document.dispatchEvent(new Event('statechange'));
}

// The text in the search, as views compare it.
export function soughtText() {
  return recall('q').trim().toLowerCase().replace(/\s*->\s*/g, ' → ');
}
