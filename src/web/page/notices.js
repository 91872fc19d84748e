// What a reader must know before trusting a figure: warnings, and that the process crashed.
import {element, link} from './dom.js';
import {data} from './model.js';

export function warningNotices() {
  const texts = data.warnings.map(({code, message}) => `Warning: ${message} [${code}]`);
  if (!data.complete) texts.unshift('This result is partial: blocks or roots may be missing.');
  return texts.map((text) => element('p', 'warning', text));
}

export function causeOfCrash() {
  const [cause, name] = data.signal ? [`signal ${data.signal}`, data.crash?.signal_name] :
    [`exception 0x${data.exception_code?.toString(16)}`, data.exception];
  return `${cause}${name ? ` (${name})` : ''}${data.fault_address ? ` at ${data.fault_address}` : ''}`;
}

export function crashNotice() {
  if (!data.crash) return '';
  return element('p', 'crash', element('b', '', data.crash.title), `. The process took ${causeOfCrash()}. `,
    data.stacks.length ? link('See its stack', 'threads') : '');
}
