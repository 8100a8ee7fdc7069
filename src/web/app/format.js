// Numbers and times in words. A value that is not known is a dash.

/** @typedef {number | null | undefined} Figure */

const UNKNOWN = '–';
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** The watermark that ends a stream, as near as a double gets. */
export const END_OF_TIME = 2 ** 63;

/** @param {Figure} value */
export function count(value) {
  return value == null ? UNKNOWN : compact.format(Math.round(value));
}

/** @param {Figure} value */
export function rate(value) {
  return value == null ? UNKNOWN : `${count(value)}/s`;
}

/** @param {Figure} msPerSecond */
export function share(msPerSecond) {
  return msPerSecond == null ? UNKNOWN : `${Math.round(msPerSecond / 10)}%`;
}

/** @param {Figure} value */
export function bytes(value) {
  if (value == null) return UNKNOWN;
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 4);
  const scaled = value / 1024 ** power;
  const unit = ['B', 'KiB', 'MiB', 'GiB', 'TiB'][power];
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${unit}`;
}

/** @param {Figure} ms */
export function duration(ms) {
  if (ms == null || ms < 0) return UNKNOWN;
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  const hours = Math.floor(minutes / 60);
  if (hours === 0) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  return hours < 24
    ? `${hours} h ${minutes % 60} min`
    : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** @param {Figure} ms */
export function age(ms) {
  return ms == null ? UNKNOWN : `${duration(Math.max(ms, 0))} ago`;
}

/**
 * In UTC, as the logs have it.
 * @param {Figure} ms
 */
export function time(ms) {
  if (ms == null) return UNKNOWN;
  const date = new Date(ms);
  return isNaN(date.getTime())
    ? String(ms)
    : `${date.toISOString().slice(0, -5).replace('T', ' ')}Z`;
}

/** @param {number} ms */
export function clock(ms) {
  return new Date(ms).toISOString().slice(11, 19);
}

/** @param {Figure} ms */
export function watermark(ms) {
  return ms != null && ms >= END_OF_TIME ? 'ended' : time(ms);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function plural(number, noun) {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shorten(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join('')}…` : text;
}
