// Numbers as people read them.

/**
 * Four significant digits, but large numbers, such as map coordinates, keep two decimals.
 * @param {number} value
 */
export function formatNumber(value) {
  const size = Math.abs(value);
  if (size > 0 && size < 1e-4) return value.toExponential(2);
  return size >= 1000 ? `${Number(value.toFixed(2))}` : `${Number(value.toPrecision(4))}`;
}

/** @param {number[]} point */
export function formatPoint(point) {
  // A coordinate far below both the others and a unit is the rounding error of a zero.
  const noise = 1e-4 * Math.min(1, Math.max(...point.map(Math.abs)));
  return point.map((value) => formatNumber(Math.abs(value) < noise ? 0 : value)).join(", ");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  return seconds < 1 ? `${(1000 * seconds).toFixed(seconds < 0.01 ? 1 : 0)} ms` : `${seconds.toFixed(1)} s`;
}
