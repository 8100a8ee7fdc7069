// The cluster at a glance, with its jobs.

import { get } from './api.js';
import { h } from './dom.js';
import * as format from './format.js';
import { address, badge, card, hasEnded, heading, meter, notice, stats, table } from './parts.js';

/** @type {Record<string, (job: JobSummary) => Child>} */
const JOB_COLUMNS = {
  Job: ({ jid, name }) => [
    h('a', { href: address('jobs', jid) }, name),
    h('code.muted', {}, ` ${jid.slice(0, 8)}`),
  ],
  State: (job) => badge(job.state),
  Started: (job) => format.time(job['start-time']),
  Duration: (job) => format.duration(job.duration),
};

/**
 * A problem names its job by id, which becomes a link with the job's name.
 * @param {string} problem
 * @param {JobSummary[]} jobs
 */
function describeProblem(problem, jobs) {
  return problem.split(/\b([0-9a-f]{32})\b/).map((piece) => {
    const job = jobs.find(({ jid }) => jid === piece);
    return job ? h('a', { href: address('jobs', job.jid) }, job.name) : piece;
  });
}

/**
 * @param {JobSummary[]} jobs
 * @param {Status} status
 */
function runningTable(jobs, status) {
  const live = new Map(status.jobs.map((job) => [job.id, job]));
  return table(
    jobs,
    {
      ...JOB_COLUMNS,
      Tasks: ({ tasks }) =>
        meter(tasks.running / tasks.total, `${tasks.running} of ${tasks.total}`),
      Restarts: ({ jid }) => format.count(live.get(jid)?.restarts),
      'Last checkpoint': ({ jid }) => format.age(live.get(jid)?.['last-checkpoint-age']),
    },
    'No job is running.',
  );
}

/** @type {Page} */
export async function overviewPage(_path, status) {
  /** @type {{jobs: JobSummary[]}} */
  const { jobs } = await get('jobs/overview');
  const newestFirst = jobs.sort((a, b) => b['start-time'] - a['start-time']);
  const running = newestFirst.filter((job) => !hasEnded(job.state));
  const ended = newestFirst.filter((job) => hasEnded(job.state));
  const slots = status.taskmanagers.reduce((sum, one) => sum + one.slots, 0);
  const free = status.taskmanagers.reduce((sum, one) => sum + one['free-slots'], 0);
  const failed = ended.filter((job) => job.state === 'FAILED').length;
  const standbys = format.plural(status.standbys.length, 'standby');
  const problems = status.problems.map((problem) =>
    notice('warn', 'Needs a look', describeProblem(problem, jobs)),
  );

  return {
    title: 'Overview',
    content: [
      heading('Overview'),
      h(
        'div.stack',
        {},
        problems.length > 0 ? problems : notice('good', 'Healthy', 'Nothing needs a look.'),
      ),
      stats(
        ['Running jobs', running.length, `${ended.length} ended, of which ${failed} failed`],
        [
          'Slots in use',
          `${slots - free} of ${slots}`,
          meter((slots - free) / slots, `${free} free`),
        ],
        [
          'TaskManagers',
          status.taskmanagers.length,
          h('a', { href: address('taskmanagers') }, 'slots and memory'),
        ],
        status.zookeeper === 'unused'
          ? ['High availability', 'off', 'one JobManager']
          : [
              'High availability',
              `epoch ${status.epoch}`,
              h('a', { href: address('ha') }, standbys),
            ],
      ),
      card('Running jobs', runningTable(running, status)),
      card('Ended jobs', table(ended, JOB_COLUMNS, 'No job has ended.')),
    ],
  };
}
