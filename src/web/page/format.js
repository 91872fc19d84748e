// Figures, written as the commands write them.

const GROUPED = new Intl.NumberFormat('en-US');

/** @param {number} count */
export function formatCount(count) {
  return GROUPED.format(count);
}

/** @param {number} count */
export function formatBlocks(count) {
  return `${formatCount(count)} block${Math.abs(count) === 1 ? '' : 's'}`;
}

/** @param {{count: number, objects?: number}} tally */
export function formatHeld({count, objects}) {
  if (!objects) return formatBlocks(count);
  return `${count ? `${formatBlocks(count)} and ` : ''}${formatCount(objects)} object${
    objects === 1 ? '' : 's'}`;
}

/** @param {number} bytes */
export function formatSize(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  let unit = 0;
  for (; Math.abs(bytes) >= 1023.95; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

/**
 * @param {number} change
 * @param {(value: number) => string} format
 */
export function formatChange(change, format = formatSize) {
  return (change > 0 ? '+' : '') + format(change);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole ? 100 * part / whole : 0).toFixed(1).replace('100.0', '100')}%`;
}

/** @param {string} path */
export function baseName(path) {
  return path.replace(/^.*[/\\]/, '');
}

/** @param {{file: ?string, line: ?number}} source */
export function formatPlace({file, line}) {
  return file ? baseName(file) + (line ? `:${line}` : '') : '';
}
