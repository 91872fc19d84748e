// Asking the server, and showing that an answer is on its way.
import {button, element} from './dom.js';

/** @typedef {import('./dom.js').Content} Content */

const FORBIDDEN = 403;

/**
 * @param {string} route
 * @param {Record<string, string>} parameters
 * @param {AbortSignal} signal
 */
export async function ask(route, parameters, signal) {
  const url = `api/${route}?${new URLSearchParams(parameters)}`;
  const response = await fetch(url, {signal}).catch(() => {
    throw new Error('coreheap does not answer. If it was started again, open the new address that it ' +
      'printed.');
  });
  if (response.status === FORBIDDEN) {
    throw new Error('coreheap was started again. Open the new address that it printed.');
  }
  const answer = await response.json().catch(() => ({error: response.statusText}));
  if (answer.error !== undefined) throw new Error(answer.error);
  return answer;
}

// A part of the page that shows the answer to the latest question, and never an earlier one.
export class Outlet {
  /** @param {string} className */
  constructor(className = '') {
    this.section = element('section', className);
    this.latest = new AbortController();
  }

  /** @param {(signal: AbortSignal) => Promise<Content[]>} load */
  async fill(load) {
    // A browser opens few connections to one server, and each request that is left running holds one.
    this.latest.abort();
    const {signal} = this.latest = new AbortController();
    this.section.setAttribute('aria-busy', 'true');
    this.section.replaceChildren(element('p', 'working', element('progress'), ' Working… ',
      button('Cancel', '', () => {
        this.latest.abort();
        this.settle([element('p', 'dim', 'Cancelled. ', retry())]);
      })));
    const retry = () => button('Try again', '', () => this.fill(load));
    const content = await load(signal).catch((error) =>
      [element('p', '', element('span', 'error', error.message), ' ', retry())]);
    if (!signal.aborted) this.settle(content);
  }

  /** @param {Content[]} content */
  settle(content) {
    this.section.replaceChildren(...content);
    this.section.removeAttribute('aria-busy');
    document.dispatchEvent(new Event('answered'));
  }
}

/**
 * A view that is made once the server has answered.
 * @param {(signal: AbortSignal) => Promise<import('./dom.js').View>} make
 * @param {Outlet} outlet
 * @returns {import('./dom.js').View}
 */
export function awaitedView(make, outlet = new Outlet()) {
  /** @type {import('./dom.js').View | undefined} */
  let view;
  let sought = '';
  outlet.fill(async (signal) => {
    view = await make(signal);
    view.update?.(sought);
    return view.content;
  });
  return {
    content: [outlet.section],
    update(query) {
      sought = query;
      view?.update?.(query);
    },
  };
}
