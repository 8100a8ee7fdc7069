// The end of a daemon's log or stdout: #/logs/jobmanager/log, or #/logs/TASKMANAGER/stdout.

import { getText } from './api.js';
import { h, refresh } from './dom.js';
import { address, field, heading, tabs } from './parts.js';

const TAIL_BYTES = 256 * 1024;
const LINES_SHOWN = 2000;
const FRESH_MS = 2000;

/** How near to the end, in pixels, counts as following it. */
const NEAR_END = 40;

let filter = '';
let onlyTrouble = false;
let fetched = { path: '', text: '', time: 0 };

/** @param {string} line as text or as JSON */
function toneOf(line) {
  const level = /^(?:\S+ |\{"time":"[^"]*","level":")(WARN|ERROR)\b/.exec(line)?.[1];
  return level ? { WARN: 'warn', ERROR: 'bad' }[level] : '';
}

/** @param {Event} event */
function inputOf(event) {
  refresh();
  return /** @type {HTMLInputElement} */ (event.target);
}

/**
 * @param {string} source
 * @param {string} stream
 * @param {Status} status
 */
function controls(source, stream, status) {
  const sources = [
    ['jobmanager', `Leader ${status.leader['rest-address']}`],
    ...status.taskmanagers.map((one) => [one.id, `TaskManager ${one.address}`]),
  ];
  /** @param {Event} event */
  const onchange = (event) => (location.hash = address('logs', inputOf(event).value, stream));
  /** @param {Event} event */
  const oninput = (event) => (filter = inputOf(event).value);
  /** @param {Event} event */
  const toggle = (event) => void (onlyTrouble = inputOf(event).checked);

  return h(
    'div.controls',
    {},
    h(
      'select',
      { 'aria-label': 'Daemon', onchange },
      sources.map(([value, title]) => h('option', { value, selected: value === source }, title)),
    ),
    h('input', {
      id: 'filter',
      type: 'search',
      'aria-label': 'Filter',
      placeholder: 'Filter  /',
      value: filter,
      oninput,
    }),
    field('Only warnings and errors', { type: 'checkbox', checked: onlyTrouble, onchange: toggle }),
  );
}

/** @type {Page} */
export async function logsPage([source = 'jobmanager', name], status) {
  const stream = name === 'stdout' ? name : 'log';
  const daemon = source === 'jobmanager' ? source : `taskmanagers/${encodeURIComponent(source)}`;
  const path = `${daemon}/${stream}?tail=${TAIL_BYTES}`;
  const isNew = fetched.path !== path;
  const old = document.getElementById('log');
  const follows = isNew || !old || old.scrollHeight - old.scrollTop - old.clientHeight < NEAR_END;

  // Lines would move under one who has scrolled up to read.
  if (isNew || (follows && Date.now() - fetched.time > FRESH_MS)) {
    fetched = { path, text: await getText(path), time: Date.now() };
  }
  const lines = fetched.text
    .split('\n')
    .filter(
      (line) =>
        line && line.toLowerCase().includes(filter.toLowerCase()) && (!onlyTrouble || toneOf(line)),
    )
    .slice(-LINES_SHOWN)
    .map((line) => h(`div.${toneOf(line)}`, {}, line));

  return {
    title: 'Logs',
    content: [
      heading('Logs'),
      controls(source, stream, status),
      tabs('Stream', [
        ['Log', address('logs', source, 'log'), stream === 'log'],
        ['Stdout', address('logs', source, 'stdout'), stream === 'stdout'],
      ]),
      h(
        'pre.log',
        { id: 'log', tabindex: 0 },
        lines.length > 0 ? lines : h('span.muted', {}, 'There are no such lines.'),
      ),
    ],
    drawn() {
      const log = document.getElementById('log');
      if (follows) log?.scrollTo(0, log.scrollHeight);
    },
  };
}
