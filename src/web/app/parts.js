// What the pages are made of.

import { h } from './dom.js';
import * as format from './format.js';

/** @type {Record<string, string>} */
const TONES = {
  RUNNING: 'good',
  COMPLETED: 'good',
  FINISHED: 'calm',
  CANCELED: 'plain',
  FAILED: 'bad',
  FAILING: 'bad',
  SUSPENDED: 'bad',
};

/** @param {string} state */
export function hasEnded(state) {
  return ['FINISHED', 'CANCELED', 'FAILED'].includes(state);
}

/** @param {string[]} segments */
export function address(...segments) {
  return `#/${segments.map(encodeURIComponent).join('/')}`;
}

/**
 * @param {string} text
 * @param {string} [tone] by default, that of the state which the text names
 */
export function badge(text, tone = TONES[text] ?? 'warn') {
  return h(`span.badge.${tone}`, {}, text);
}

/**
 * @param {string} title
 * @param {Child[]} actions
 */
export function heading(title, ...actions) {
  return h('header.heading', {}, h('h1', {}, title), actions);
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function card(title, ...content) {
  return h('section.card', {}, h('h2', {}, title), content);
}

/**
 * @param {string} tone
 * @param {string} title
 * @param {Child[]} text
 */
export function notice(tone, title, ...text) {
  return h(`div.notice.${tone}`, {}, h('strong', {}, title), h('span', {}, text));
}

/** @param {[label: string, value: Child, remark?: Child][]} figures */
export function stats(...figures) {
  return h(
    'dl.stats',
    {},
    figures.map(([label, value, remark]) =>
      h('div', {}, h('dt', {}, label), h('dd.value', {}, value), h('dd.muted', {}, remark)),
    ),
  );
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => Child>} columns
 * @param {string} [empty] what to say if there are no rows
 */
export function table(rows, columns, empty) {
  if (rows.length === 0) return h('p.empty', {}, empty);
  const head = Object.keys(columns).map((title) => h('th', { scope: 'col' }, title));
  const body = rows.map((row) =>
    h(
      'tr',
      {},
      Object.values(columns).map((cell) => h('td', {}, cell(row))),
    ),
  );
  return h(
    'div.scrolls',
    {},
    h('table', {}, h('thead', {}, h('tr', {}, head)), h('tbody', {}, body)),
  );
}

/**
 * A bar of parts that follow each other, each a class and a fraction.
 * @param {[tone: string, fraction: number][]} parts
 * @param {import('./dom.js').Attributes} [place]
 */
export function bar(parts, place = {}) {
  let start = 0;
  const pieces = parts.map(([tone, fraction]) => {
    const width = Math.max(0, Math.min(fraction || 0, 1 - start));
    start += width;
    return h(`rect.${tone}`, { x: start - width, width, height: 1 });
  });
  const shape = { viewBox: '0 0 1 1', preserveAspectRatio: 'none', 'aria-hidden': true };
  return h('svg.bar', { ...shape, ...place }, h('rect.track', { width: 1, height: 1 }), pieces);
}

/**
 * @param {number} fraction
 * @param {string} text
 * @param {string} [tone]
 */
export function meter(fraction, text, tone = 'used') {
  return h('span.meter', {}, bar([[tone, fraction]], { width: 72, height: 8 }), text);
}

/** The columns that vertices and subtasks share. @type {Record<string, (load: Load) => Child>} */
export const LOAD_COLUMNS = {
  State: (load) => badge(load.status),
  Busy: (load) => meter((load.busy ?? 0) / 1000, format.share(load.busy), 'busy'),
  'Back-pressured': ({ 'back-pressured': ms }) =>
    meter((ms ?? 0) / 1000, format.share(ms), 'pressured'),
  Received: (load) => [
    format.count(load['records-in']),
    remark(format.rate(load['records-in-rate'])),
  ],
  Sent: (load) => [
    format.count(load['records-out']),
    remark(format.rate(load['records-out-rate'])),
  ],
  Watermark: (load) => format.watermark(load.watermark),
};

/** @param {string} text */
export function remark(text) {
  return h('span.muted', {}, ` ${text}`);
}

/**
 * @param {string} label
 * @param {[title: string, href: string, isCurrent: boolean][]} links
 */
export function tabs(label, links) {
  return h(
    'nav.tabs',
    { 'aria-label': label },
    links.map(([title, href, isCurrent]) =>
      h('a', { href, 'aria-current': isCurrent && 'page' }, title),
    ),
  );
}

/**
 * @param {string} label
 * @param {import('./dom.js').Attributes} attributes
 * @param {string} [help]
 */
export function field(label, attributes, help) {
  const input = h('input', { autocomplete: 'off', spellcheck: 'false', ...attributes });
  const parts = attributes.type === 'checkbox' ? [input, label] : [label, input];
  return h('label.field', {}, h('span', {}, parts), help && h('small.muted', {}, help));
}
