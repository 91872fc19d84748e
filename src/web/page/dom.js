// Making elements. A string always becomes a text node, so no name can become markup.
import {formatShare, formatSize} from './format.js';
import {data} from './model.js';
import {hashOf} from './state.js';

/** @typedef {Node | string} Content */

/**
 * A view redraws what depends on the search, or on the page's width and colours, in `update`.
 * @typedef {{content: Content[], update?: (query: string) => void}} View
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Content} children
 */
export function element(tag, className = '', ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {...Content} children */
export function code(...children) {
  return element('span', 'code', ...children);
}

/** @param {...?string} parts shown dimly after a name */
export function note(...parts) {
  return element('span', 'note', parts.filter(Boolean).join('  ·  '));
}

/** @param {string} text */
export function badge(text) {
  return element('span', 'badge', text);
}

/** @param {string} text */
export function heading(text) {
  return element('h2', '', text);
}

/** @param {string} text */
export function remark(text) {
  return element('p', 'dim', text);
}

/**
 * @param {string} label
 * @param {string} className
 * @param {(event: MouseEvent) => void} action
 */
export function button(label, className, action) {
  const made = element('button', className, label);
  made.addEventListener('click', (event) => {
    event.stopPropagation();
    action(event);
  });
  return made;
}

/**
 * @param {string} label
 * @param {string} view
 * @param {Record<string, string>} parameters
 */
export function link(label, view, parameters = {}) {
  const made = element('a', '', label);
  made.href = hashOf(view, parameters);
  return made;
}

/**
 * A link to blocks, or plain text where no server can show them.
 * @param {string} label
 * @param {'blocks' | 'block'} view
 * @param {Record<string, string>} parameters
 */
export function drillLink(label, view, parameters) {
  return data.served?.blocks ? link(label, view, parameters) : label;
}

/**
 * A link to blocks that follows a name, or nothing where no server can show them.
 * @param {string} label
 * @param {Record<string, string>} parameters
 */
export function blocksLink(label, parameters) {
  if (!data.served?.blocks) return '';
  const made = link(label, 'blocks', parameters);
  made.className = 'beside';
  return made;
}

/** @param {string} address */
export function addressLink(address) {
  return drillLink(address, 'block', {address});
}

/** @param {?import('./model.js').Block} block */
export function blockSummary(block) {
  return block ? [addressLink(block.address), note(block.type ?? '?', formatSize(block.size))] : [];
}

/**
 * A line to type in, and a button that leads to the view of what was typed.
 * @param {string} label
 * @param {string} value
 * @param {(text: string) => string} hashFor
 */
export function textForm(label, value, hashFor) {
  const input = element('input');
  input.type = 'text';
  input.value = value;
  input.spellcheck = false;
  input.setAttribute('aria-label', label);
  const form = element('form', 'toolbar', input, element('button', '', label));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    location.hash = hashFor(input.value);
  });
  return form;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function shareBar(part, whole) {
  const share = formatShare(part, whole);
  const bar = element('span', 'share', share);
  bar.style.setProperty('--share', share);
  return bar;
}

/**
 * One of the large figures at the top of a view.
 * @param {string} label
 * @param {Content} value
 * @param {string} detail
 */
export function figure(label, value, detail) {
  return element('div', 'figure', element('span', 'dim', label), element('b', '', value),
    element('span', 'dim', detail));
}
