// Uploading a job's shared object, and running it.

import { call, get } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import * as format from './format.js';
import { address, card, field, heading, notice, table } from './parts.js';

function upload() {
  ask({
    title: 'Upload a job',
    body: field('Shared object', { name: 'jarfile', type: 'file', accept: '.so', required: true }),
    verb: 'Upload',
    async act(form) {
      const body = new FormData();
      body.set('jarfile', /** @type {File} */ (form.get('jarfile')));
      await call('POST', 'jars/upload', { body });
    },
  });
}

/**
 * Splits at spaces, except between quotes.
 * @param {string} line
 */
function wordsOf(line) {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

/** @param {Upload} file */
function run({ id, name, entry }) {
  const entries = entry.map((one) => h('option', { value: one.name }));
  ask({
    title: `Run ${name}`,
    verb: 'Run',
    body: [
      field('Arguments', { name: 'arguments' }, 'Separated by spaces. Quotes keep words together.'),
      field('Parallelism', { name: 'parallelism', type: 'number', min: 1 }),
      field('Entry function', { name: 'entry', list: 'entries' }, 'Only if the file has several.'),
      h('datalist', { id: 'entries' }, entries),
      field('Savepoint to start from', { name: 'savepoint' }),
      field('Drop state that no operator takes', { name: 'drops', type: 'checkbox' }),
    ],
    async act(form) {
      const body = {
        programArgsList: wordsOf(String(form.get('arguments'))),
        parallelism: Number(form.get('parallelism')) || undefined,
        entryClass: form.get('entry') || undefined,
        savepointPath: form.get('savepoint') || undefined,
        allowNonRestoredState: form.has('drops'),
      };
      /** @type {{jobid: string}} */
      const { jobid } = await call('POST', `jars/${encodeURIComponent(id)}/run`, { body });
      location.hash = address('jobs', jobid);
    },
  });
}

/** @param {Upload} file */
function remove({ id, name }) {
  ask({
    title: `Delete ${name}`,
    body: h('p', {}, 'Jobs that were started from it run on.'),
    verb: 'Delete',
    isHarmful: true,
    act: async () => void (await call('DELETE', `jars/${encodeURIComponent(id)}`)),
  });
}

/** @type {Page} */
export async function submitPage() {
  /** @type {{features: {'web-submit': boolean}}} */
  const { features } = await get('config');
  if (!features['web-submit']) {
    const why = notice('plain', 'Off', 'This cluster takes no uploads.');
    return { title: 'Submit a job', content: [heading('Submit a job'), why] };
  }
  /** @type {{files: Upload[]}} */
  const { files } = await get('jars');
  const list = table(
    files,
    {
      File: ({ name }) => name,
      Uploaded: ({ uploaded }) => format.time(uploaded),
      'Entry functions': ({ entry }) => entry.map(({ name }) => name).join(', '),
      Actions: (file) =>
        h(
          'div.actions',
          {},
          h('button', { onclick: () => run(file) }, 'Run'),
          h('button.harmful', { onclick: () => remove(file) }, 'Delete'),
        ),
    },
    'Nothing has been uploaded.',
  );

  return {
    title: 'Submit a job',
    content: [
      heading(
        'Submit a job',
        h('div.actions', {}, h('button.primary', { onclick: upload }, 'Upload')),
      ),
      card('Uploads', list),
    ],
  };
}
