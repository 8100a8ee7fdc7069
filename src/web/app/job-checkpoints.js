// A job's checkpoints and savepoints.

import { chartPlace, drawChart } from './charts.js';
import { h } from './dom.js';
import * as format from './format.js';
import { badge, card, remark, table } from './parts.js';

/**
 * @param {string} label
 * @param {Checkpoint[]} checkpoints
 * @param {'end_to_end_duration' | 'state_size' | 'checkpointed_size'} figure
 */
function seriesOf(label, checkpoints, figure) {
  return {
    label,
    points: checkpoints.map((one) => ({ x: one.trigger_timestamp, y: one[figure] })),
  };
}

/** @param {Checkpoint[]} completed */
export function drawDurations(completed) {
  drawChart('durations', [seriesOf('Duration', completed, 'end_to_end_duration')], format.duration);
}

/** @param {Checkpoints} checkpoints */
function latestOf({ latest: { completed, savepoint, restored } }) {
  const rows = [
    { what: 'Checkpoint', time: completed?.trigger_timestamp, path: completed?.external_path },
    { what: 'Savepoint', time: savepoint?.trigger_timestamp, path: savepoint?.external_path },
    { what: 'Restored from', time: restored?.restore_timestamp, path: restored?.external_path },
  ];
  return table(rows, {
    Kind: ({ what }) => what,
    Time: ({ time }) => format.time(time),
    Path: ({ path }) => h('code', {}, path),
  });
}

/**
 * @param {Checkpoints} checkpoints
 * @param {Checkpoint[]} completed all that the page has seen
 * @returns {Omit<View, 'title'>}
 */
export function checkpointsTab(checkpoints, completed) {
  const history = table(
    checkpoints.history,
    {
      Id: (one) => [one.id, one.is_savepoint && remark('savepoint')],
      State: (one) => [
        badge(one.status),
        one.failure_message && h('div.wraps', {}, one.failure_message),
      ],
      Acknowledged: (one) => `${one.num_acknowledged_subtasks} of ${one.num_subtasks}`,
      Began: (one) => format.time(one.trigger_timestamp),
      Duration: (one) => format.duration(one.end_to_end_duration),
      Written: (one) => format.bytes(one.checkpointed_size),
      'State size': (one) => format.bytes(one.state_size),
    },
    'This leader has begun no checkpoint of the job.',
  );

  return {
    content: [
      h(
        'div.columns',
        {},
        card('Duration', chartPlace('durations', 'The duration of each checkpoint')),
        card('Size', chartPlace('sizes', 'The size of each checkpoint')),
      ),
      card('Latest', latestOf(checkpoints)),
      card('History', history),
    ],
    drawn() {
      const state = seriesOf('State', completed, 'state_size');
      drawDurations(completed);
      drawChart(
        'sizes',
        [state, seriesOf('Written', completed, 'checkpointed_size')],
        format.bytes,
      );
    },
  };
}
