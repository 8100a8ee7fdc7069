// One job: #/jobs/ID/TAB.

import { get } from './api.js';
import { h } from './dom.js';
import * as format from './format.js';
import { remember, throughputOf } from './history.js';
import { actionsFor } from './job-actions.js';
import { checkpointsTab } from './job-checkpoints.js';
import { graphTab } from './job-graph.js';
import { address, badge, card, hasEnded, heading, notice, stats, table, tabs } from './parts.js';

/** @param {Failure} failure */
function describeFailure({ exceptionName, timestamp, operator, taskName, endpoint, backtrace }) {
  const facts = Object.entries({
    Time: format.time(timestamp),
    Operator: operator,
    Task: taskName,
    TaskManager: endpoint,
  });
  return h(
    'section.card.failure',
    {},
    h('h2.wraps', {}, exceptionName),
    h(
      'dl.facts',
      {},
      facts.map(([name, value]) => value && h('div', {}, h('dt', {}, name), h('dd', {}, value))),
    ),
    backtrace && h('pre', { tabindex: 0 }, backtrace),
  );
}

/** @param {Failure[]} failures */
function failuresTab(failures) {
  const none = card('Failures', h('p.empty', {}, 'This leader has seen no failure of the job.'));
  return { content: failures.length > 0 ? failures.map(describeFailure) : none };
}

/** @param {string} path */
async function accumulatorsTab(path) {
  /** @type {{'user-task-accumulators': {name: string, value: string}[]}} */
  const answer = await get(`${path}/accumulators`);
  const rows = table(
    answer['user-task-accumulators'],
    { Name: ({ name }) => name, Value: ({ value }) => value },
    'The job has none.',
  );
  return { content: card('Accumulators', rows) };
}

/**
 * @param {Job} job
 * @param {Checkpoints} checkpoints
 * @param {Failure | undefined} failure the latest
 */
function summary(job, { counts, latest: { completed } }, failure) {
  const isOver = hasEnded(job.state);
  const sources = job.vertices.filter(({ inputs }) => inputs.length === 0);
  const read = sources.reduce(
    (sum, { operators }) => sum + (operators[0]?.['records-out'] ?? 0),
    0,
  );

  return stats(
    [
      isOver ? 'Ran for' : 'Running for',
      format.duration((isOver ? job['end-time'] : job.now) - job['start-time']),
      `since ${format.time(job['start-time'])}`,
    ],
    [
      'Throughput',
      isOver ? '–' : format.rate(throughputOf(job).read),
      `${format.count(read)} records read`,
    ],
    [
      'Last checkpoint',
      completed ? format.age(job.now - completed.latest_ack_timestamp) : 'none',
      `${counts.completed} completed, ${counts.failed} failed`,
    ],
    [
      'Restarts',
      job.restarts,
      failure ? `last failure ${format.age(job.now - failure.timestamp)}` : 'no failures',
    ],
  );
}

/** @type {Page} */
export async function jobPage([id, tab = 'graph', vertex]) {
  const path = `jobs/${encodeURIComponent(id)}`;
  /** @type {[Job, Checkpoints, {exceptionHistory: {entries: Failure[]}}]} */
  const [job, checkpoints, exceptions] = await Promise.all([
    get(`${path}/graph`),
    get(`${path}/checkpoints`),
    get(`${path}/exceptions`),
  ]);
  const failures = exceptions.exceptionHistory.entries;
  const history = remember(job, checkpoints);
  /** @type {[string, string, () => Omit<View, 'title'> | Promise<Omit<View, 'title'>>][]} */
  const all = [
    ['graph', 'Graph', () => graphTab(job, history, vertex)],
    ['checkpoints', 'Checkpoints', () => checkpointsTab(checkpoints, history.checkpoints)],
    [
      'failures',
      failures.length > 0 ? `Failures (${failures.length})` : 'Failures',
      () => failuresTab(failures),
    ],
    ['accumulators', 'Accumulators', () => accumulatorsTab(path)],
  ];
  const [current, , show] = all.find(([name]) => name === tab) ?? all[0];
  const { content, drawn } = await show();
  const tone = job.state === 'FAILED' ? 'bad' : 'warn';

  return {
    title: job.name,
    drawn,
    content: [
      heading(
        job.name,
        badge(job.state),
        h('code.muted', {}, job.jid),
        !hasEnded(job.state) && actionsFor(job),
      ),
      h('div.stack', {}, job.note && notice(tone, 'Why', job.note)),
      summary(job, checkpoints, failures[0]),
      tabs(
        'Job',
        all.map(([name, title]) => [title, address('jobs', id, name), name === current]),
      ),
      h('div.stack', { id: current }, content),
    ],
  };
}
