// Savepoint, rescale, stop and cancel.

import { call, get } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { field } from './parts.js';

const POLL_MS = 300;
const FORGOTTEN = 'The leader has changed. See how the job stands, and ask again if need be.';

/**
 * Waits for what a request has begun, and returns its location, if it has one.
 * @param {string} collection
 * @param {Promise<{'request-id': string}>} request
 */
async function outcomeOf(collection, request) {
  const path = `${collection}/${(await request)['request-id']}`;

  for (;;) {
    /** @type {Operation | undefined} */
    const answer = await get(path).catch((error) => {
      if (error.mayPass) return undefined;
      throw error.status === 404 ? new Error(FORGOTTEN) : error;
    });
    const cause = answer?.operation?.['failure-cause'];

    if (cause) throw new Error(cause['stack-trace']);
    if (answer?.status.id === 'COMPLETED') return answer.operation?.location;
    await new Promise((wake) => setTimeout(wake, POLL_MS));
  }
}

function folderField() {
  return field(
    'Folder',
    { name: 'folder' },
    'On the cluster. If empty, execution.checkpointing.savepoint-dir.',
  );
}

/** @param {FormData} form */
function folderIn(form) {
  return String(form.get('folder')).trim() || undefined;
}

/** @param {Job} job */
function savepoint({ jid, name }) {
  const path = `jobs/${jid}/savepoints`;
  ask({
    title: `Take a savepoint of ${name}`,
    body: folderField(),
    verb: 'Take savepoint',
    async act(form) {
      const body = { 'target-directory': folderIn(form) };
      return `The savepoint is at ${await outcomeOf(path, call('POST', path, { body }))}`;
    },
  });
}

/** @param {Job} job */
function stop({ jid, name }) {
  const help = 'Fires all windows and timers first. Only for a job that will not be resumed.';
  ask({
    title: `Stop ${name} with a savepoint`,
    body: [folderField(), field('Drain', { name: 'drain', type: 'checkbox' }, help)],
    verb: 'Stop job',
    async act(form) {
      const body = { targetDirectory: folderIn(form), drain: form.has('drain') };
      const location = await outcomeOf(
        `jobs/${jid}/savepoints`,
        call('POST', `jobs/${jid}/stop`, { body }),
      );
      return `The job has stopped. The savepoint is at ${location}`;
    },
  });
}

/** @param {Job} job */
function rescale({ jid, name, vertices }) {
  const path = `jobs/${jid}/rescaling`;
  const value = Math.max(...vertices.map((vertex) => vertex.parallelism));
  const input = { name: 'parallelism', type: 'number', min: 1, value, required: true };
  ask({
    title: `Rescale ${name}`,
    body: field('Parallelism', input, 'The job pauses briefly, and goes on with all its state.'),
    verb: 'Rescale',
    async act(form) {
      const parallelism = Number(form.get('parallelism'));
      await outcomeOf(path, call('PATCH', `${path}?parallelism=${parallelism}`));
      return `The parallelism is now ${parallelism}.`;
    },
  });
}

/** @param {Job} job */
function cancel({ jid, name }) {
  ask({
    title: `Cancel ${name}`,
    body: h('p', {}, 'The job ends at once, with no savepoint. To keep its state, stop it.'),
    verb: 'Cancel job',
    isHarmful: true,
    act: async () => void (await call('PATCH', `jobs/${jid}?mode=cancel`)),
  });
}

/** @param {Job} job */
export function actionsFor(job) {
  const disabled = job.state !== 'RUNNING';
  return h(
    'div.actions',
    {},
    h('button', { disabled, onclick: () => savepoint(job) }, 'Savepoint'),
    h('button', { disabled, onclick: () => rescale(job) }, 'Rescale'),
    h('button', { disabled, onclick: () => stop(job) }, 'Stop'),
    h('button.harmful', { onclick: () => cancel(job) }, 'Cancel'),
  );
}
