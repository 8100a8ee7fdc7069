// A job's first tab: what holds it back, its graph, its charts and its tasks.

import { chartPlace, drawChart } from './charts.js';
import { findBottleneck, findWatermarkHolder } from './diagnosis.js';
import { h } from './dom.js';
import * as format from './format.js';
import { drawGraph } from './graph.js';
import { drawDurations } from './job-checkpoints.js';
import { address, card, LOAD_COLUMNS, notice, table } from './parts.js';

/** Of more, the busiest are shown. */
const SUBTASKS_SHOWN = 200;

/** @param {Vertex} vertex */
function details(vertex) {
  const isCut = vertex.subtasks.length > SUBTASKS_SHOWN;
  const subtasks = isCut
    ? [...vertex.subtasks].sort((a, b) => (b.busy ?? 0) - (a.busy ?? 0))
    : vertex.subtasks;

  return card(
    `${isCut ? 'Busiest subtasks' : 'Subtasks'} of ${vertex.name}`,
    table(
      subtasks.slice(0, SUBTASKS_SHOWN),
      {
        Subtask: ({ subtask }) => `${subtask + 1} of ${vertex.parallelism}`,
        ...LOAD_COLUMNS,
        Attempt: ({ attempt }) => attempt + 1,
        TaskManager: ({ endpoint }) => endpoint,
      },
      'They were not kept.',
    ),
    table(vertex.operators, {
      Operator: ({ name }) => name,
      Uid: ({ uid }) => h('code', {}, uid),
      'Records in': (operator) => format.count(operator['records-in']),
      'Records out': (operator) => format.count(operator['records-out']),
    }),
  );
}

/**
 * @param {Job} job
 * @param {import('./history.js').History} history
 * @param {string | undefined} chosen a vertex's id
 * @returns {Omit<View, 'title'>}
 */
export function graphTab(job, history, chosen) {
  const bottleneck = findBottleneck(job.vertices);
  const holder = findWatermarkHolder(job.vertices);
  const isRunning = job.state === 'RUNNING';
  const tags = new Map(
    isRunning
      ? [
          [holder.vertex, 'Holds the watermark'],
          [bottleneck.vertex, 'Bottleneck'],
        ]
      : [],
  );
  const vertex = job.vertices.find(({ id }) => id === chosen);
  const findings = isRunning && [
    notice(bottleneck.tone, 'Bottleneck', bottleneck.text),
    notice(holder.tone, 'Watermark', holder.text),
  ];
  const tasks = table(job.vertices, {
    Task: ({ id, name }) => h('a', { href: address('jobs', job.jid, 'graph', id) }, name),
    Parallelism: ({ parallelism }) => parallelism,
    ...LOAD_COLUMNS,
  });

  return {
    content: [
      h('div.columns', {}, findings),
      h('section.card.canvas', {}, drawGraph(job, chosen, tags)),
      h('div.stack', {}, vertex && details(vertex)),
      h(
        'div.columns',
        {},
        card('Throughput', chartPlace('throughput', 'Records a second, over time')),
        card('Checkpoint duration', chartPlace('durations', 'The duration of each checkpoint')),
      ),
      card('Tasks', tasks),
    ],
    drawn() {
      const read = { label: 'From sources', points: history.read };
      drawChart(
        'throughput',
        [read, { label: 'Into sinks', points: history.written }],
        format.rate,
      );
      drawDurations(history.checkpoints);
    },
  };
}
