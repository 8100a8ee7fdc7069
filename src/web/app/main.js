// Loads and draws the page that the address names, again and again. A page is a function from the
// REST API's answers to a View (../types.d.ts), and keeps no elements: dom.js sees to what changed.
//
// Every module is loaded at the start, since the JobManager that has them may be gone later.

import { ApiError, getStatus } from './api.js';
import { sweepCharts } from './charts.js';
import { messageOf } from './dialog.js';
import { h, render } from './dom.js';
import * as format from './format.js';
import { showLogin } from './login.js';
import { haPage } from './page-ha.js';
import { jobPage } from './page-job.js';
import { logsPage } from './page-logs.js';
import { overviewPage } from './page-overview.js';
import { submitPage } from './page-submit.js';
import { taskmanagersPage } from './page-taskmanagers.js';
import { notice } from './parts.js';
import { endSession, session, takeLinkedPass } from './session.js';
import { shell, startShell } from './shell.js';

const PAUSE_MS = 1000;
const HIDDEN_PAUSE_MS = 15_000;

/** @type {Map<string, Page>} */
const PAGES = new Map([
  ['jobs', jobPage],
  ['ha', haPage],
  ['taskmanagers', taskmanagersPage],
  ['logs', logsPage],
  ['submit', submitPage],
]);

const root = document.body.appendChild(h('div.root'));

/** What was last loaded. @type {{section: string, status: Status, view: View, time: number} | null} */
let shown = null;

/** Ends the pause between two loads, or calls the next one off. */
let wake = () => {};

/**
 * A page that is refused, such as that of an unknown job, shows the refusal.
 * @param {string} hash
 */
async function load(hash) {
  const status = await getStatus();
  const [section = '', ...path] = hash.split('/').slice(1);
  let view;

  try {
    view = await (PAGES.get(section) ?? overviewPage)(path.map(decodeURIComponent), status);
  } catch (error) {
    if (error instanceof ApiError && (error.mayPass || error.status === 401)) throw error;
    view = { title: 'Error', content: notice('bad', 'Cannot show this page', messageOf(error)) };
  }
  return { section, status, view, time: Date.now() };
}

/** @param {string} trouble */
function draw(trouble) {
  const { section = '', status, view } = shown ?? {};
  const isWell = !trouble && status?.problems.length === 0;

  document.title = `${isWell ? '' : '⚠ '}${view?.title ?? 'No answer'} · Skink`;
  render(root, shell({ section, status, trouble, content: !trouble && view?.content }));
  if (!trouble) view?.drawn?.();
  sweepCharts();
}

/** What was last seen stays, dimmed. @param {unknown} error */
function drawTrouble(error) {
  const since = shown ? ` This is how things stood at ${format.time(shown.time)}.` : '';
  draw(`Trying again, since ${messageOf(error)}.${since}`);
}

async function update() {
  takeLinkedPass();
  const { hash } = location;

  try {
    const fresh = session() && (await load(hash));
    if (hash !== location.hash) return;
    shown = fresh;
    if (session()) draw('');
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) endSession();
    else drawTrouble(error);
  }
  if (!session()) showLogin(root);
}

for (const name of ['refresh', 'hashchange', 'storage']) addEventListener(name, () => wake());
document.addEventListener('visibilitychange', () => wake());
startShell();
for (;;) {
  const woken = new Promise((resolve) => (wake = () => resolve(null)));

  await update();
  const timer = setTimeout(wake, document.hidden ? HIDDEN_PAUSE_MS : PAUSE_MS);
  await woken;
  clearTimeout(timer);
}
