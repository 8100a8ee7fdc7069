// What surrounds every page: navigation, the cluster's health, the theme and the keys.

import { standIn } from './api.js';
import { closeButton, showDialog } from './dialog.js';
import { h, refresh } from './dom.js';
import { address, badge, notice, table } from './parts.js';
import { endSession } from './session.js';

const THEME_KEY = 'skink-theme';
const prefersDark = matchMedia('(prefers-color-scheme: dark)');

const SECTIONS = [
  { name: '', title: 'Overview', key: '1' },
  { name: 'ha', title: 'High availability', key: '2' },
  { name: 'taskmanagers', title: 'TaskManagers', key: '3' },
  { name: 'logs', title: 'Logs', key: '4' },
  { name: 'submit', title: 'Submit a job', key: '5' },
];

function applyTheme() {
  const system = prefersDark.matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? system;
  refresh();
}

/** Choosing what the system has goes back to following it. */
function toggleTheme() {
  const toDark = document.documentElement.dataset.theme !== 'dark';
  if (toDark === prefersDark.matches) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, toDark ? 'dark' : 'light');
  applyTheme();
}

function focusMain() {
  document.querySelector('main')?.focus();
}

/** @type {{key: string, title: string, act: () => unknown}[]} */
const KEYS = [
  ...SECTIONS.map(({ name, title, key }) => ({
    key,
    title,
    act: () => (location.hash = address(name)),
  })),
  { key: '/', title: 'Filter the log', act: () => document.getElementById('filter')?.focus() },
  { key: 't', title: 'Light or dark', act: toggleTheme },
  { key: '?', title: 'These keys', act: showKeys },
];

function showKeys() {
  const keys = table(KEYS, { Key: ({ key }) => h('kbd', {}, key), Does: ({ title }) => title });
  showDialog(h('form', {}, h('h2', {}, 'Keys'), keys, h('footer', {}, closeButton('Close'))));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isBusy = event.target instanceof Element && event.target.closest('input, select, dialog');
  const entry = KEYS.find(({ key }) => key === event.key);

  if (!entry || isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  entry.act();
}

export function startShell() {
  prefersDark.onchange = applyTheme;
  addEventListener('keydown', onKey);
  applyTheme();
}

function logOut() {
  endSession();
  refresh();
}

/**
 * @param {Status | undefined} status the latest that is known
 * @param {string} trouble why there is none now
 */
function health(status, trouble) {
  if (trouble || !status) return badge('no answer', 'bad');
  return h(
    'a',
    { href: address('') },
    badge(status.health, status.problems.length > 0 ? 'warn' : 'good'),
  );
}

/** @param {string} trouble */
function banner(trouble) {
  const other = standIn();

  if (trouble) return notice('bad', 'Not live', trouble);
  if (!other) return null;
  const link = h('a', { href: other + location.hash }, new URL(other).host);
  return notice(
    'calm',
    'Switched',
    `${location.host} stopped answering, so the figures now come from `,
    link,
    '.',
  );
}

/**
 * @param {{section: string, status?: Status, trouble: string, content: Child}} state
 * @returns {Child}
 */
export function shell({ section, status, trouble, content }) {
  const current = section === 'jobs' ? '' : section;
  const links = SECTIONS.map(({ name, title, key }) =>
    h(
      'a',
      { href: address(name), 'aria-current': name === current && 'page' },
      title,
      h('kbd', { 'aria-hidden': true }, key),
    ),
  );

  return [
    h('button.skip', { onclick: focusMain }, 'Skip to the content'),
    h(
      'aside',
      {},
      h(
        'div.brand',
        {},

        'Skink',
        health(status, trouble),
      ),
      h('nav', { 'aria-label': 'Pages' }, links),
      h(
        'footer',
        {},
        h(
          'button',
          { onclick: toggleTheme },
          'Light or dark',
          h('kbd', { 'aria-hidden': true }, 't'),
        ),
        h('button', { onclick: showKeys }, 'Keys', h('kbd', { 'aria-hidden': true }, '?')),
        h('button', { onclick: logOut }, 'Log out'),
      ),
    ),
    h(
      'main.stack',
      { tabindex: -1 },
      h('div.stack.banner', { role: 'status' }, banner(trouble)),
      h('div.stack', { id: `page-${section}`, 'data-frozen': trouble !== '' }, content),
    ),
  ];
}
