// TaskManagers with their slots and memory, and the worker of each job on them.

import { get } from './api.js';
import { h } from './dom.js';
import * as format from './format.js';
import { address, badge, card, heading, meter, table } from './parts.js';

/** @param {TaskManager[]} taskmanagers */
function machines(taskmanagers) {
  return table(
    taskmanagers,
    {
      Address: (one) => [h('code', {}, one.path), one.leaving && badge('leaving')],
      'Slots in use': ({ slotsNumber: all, freeSlots: free }) =>
        meter(1 - free / all, `${all - free} of ${all}`),
      Cores: (one) => one.hardware.cpuCores,
      'Memory of the machine': ({ hardware: { physicalMemory: all, freeMemory: free } }) =>
        meter(1 - free / all, `${format.bytes(all - free)} of ${format.bytes(all)}`),
      'Of workers': (one) => format.bytes(one.memory.workers),
      'Of the daemon': (one) => format.bytes(one.memory.daemon),
      Managed: (one) =>
        `${format.bytes(one.memory.managed)} of ${format.bytes(one.hardware.managedMemory)}`,
      Output: ({ id }) => [
        h('a', { href: address('logs', id, 'log') }, 'log'),
        ' · ',
        h('a', { href: address('logs', id, 'stdout') }, 'stdout'),
      ],
    },
    'No TaskManager has registered.',
  );
}

/** @type {Page} */
export async function taskmanagersPage() {
  /** @type {[{taskmanagers: TaskManager[]}, {jobs: JobSummary[]}]} */
  const [{ taskmanagers }, { jobs }] = await Promise.all([
    get('taskmanagers'),
    get('jobs/overview'),
  ]);
  const names = new Map(jobs.map((job) => [job.jid, job.name]));
  const workers = table(
    taskmanagers.flatMap(({ path, workers }) => workers.map((worker) => ({ ...worker, path }))),
    {
      Job: ({ jobId }) => h('a', { href: address('jobs', jobId) }, names.get(jobId) ?? jobId),
      TaskManager: ({ path }) => h('code', {}, path),
      Process: ({ pid }) => pid,
      Memory: ({ memory }) => format.bytes(memory),
      'CPU time': ({ cpuTime }) => format.duration(cpuTime),
      Threads: ({ threads }) => threads,
    },
    'No job is running.',
  );

  return {
    title: 'TaskManagers',
    content: [
      heading('TaskManagers'),
      card('Slots and memory', machines(taskmanagers)),
      card('Workers', workers),
    ],
  };
}
