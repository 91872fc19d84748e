// The stacks of threads, and of the calls that allocated.
import {element, heading, note, remark} from './dom.js';
import {formatCount, formatPlace} from './format.js';
import {data} from './model.js';
import {causeOfCrash} from './notices.js';

/** @typedef {import('./model.js').Frame} Frame */
/** @typedef {import('./model.js').Stack} Stack */

const NAMED_THREADS = 12;

/**
 * @param {Frame} frame
 * @param {number} number
 */
function frameItem(frame, number) {
  const item = element('li', '', frame.function ?? frame.pc ?? `+${frame.offset}`,
    note(formatPlace(frame) || frame.module, frame.inlined ? 'inlined' : ''));
  item.value = number;
  return item;
}

/** @param {Frame[]} frames */
export function stackList(frames) {
  return element('ol', 'code', ...frames.map(frameItem));
}

/** @param {Stack} stack */
function foldedList({runs, cut}) {
  if (!runs.length) return remark('Its stack is not known.');
  const list = element('ol', 'code');
  const say = (/** @type {string} */ text) => list.append(element('li', 'aside', text));
  let next = 0;
  for (const {first, times, frames} of runs) {
    if (first > next) say(`${formatCount(first - next)} frames are left out: see coreheap info -n 0.`);
    list.append(...frames.map((frame, i) => frameItem(frame, first + i)));
    if (times > 1) {
      say(`${frames.length > 1 ? `These ${frames.length} frames repeat` : 'This frame repeats'} ${
        formatCount(times - 1)} more time${times > 2 ? 's' : ''}.`);
    }
    next = first + times * frames.length;
  }
  if (cut) say('The stack goes on, but is too deep to unwind further.');
  return list;
}

/** @param {Stack} stack */
function threadsTitle({threads, faulted}) {
  const ids = threads.slice(0, NAMED_THREADS).map((id) => id ?? '?').join(', ');
  if (threads.length === 1) return `Thread ${ids}${faulted ? `, which took ${causeOfCrash()}` : ''}`;
  return `${formatCount(threads.length)} threads: ${ids}${threads.length > NAMED_THREADS ? ', …' : ''}`;
}

/** @returns {import('./dom.js').View} */
export function threadsView() {
  const groups = data.stacks.map((stack) => {
    const section = element('section', '', heading(threadsTitle(stack)), foldedList(stack));
    const modules = stack.runs.flatMap((run) => run.frames.map((frame) => frame.module));
    return {section, text: [section.textContent, ...stack.threads, ...modules].join('\n').toLowerCase()};
  });
  const empty = remark('Nothing matches.');
  return {
    content: [...groups.map(({section}) => section), empty],
    update(query) {
      for (const {section, text} of groups) {
        section.hidden = !text.includes(query);
        for (const line of section.querySelectorAll('h2, li')) {
          line.classList.toggle('match', Boolean(query && line.textContent?.toLowerCase().includes(query)));
        }
      }
      empty.hidden = groups.some(({section}) => !section.hidden);
    },
  };
}
