// Says in words what holds a job back.

import * as format from './format.js';

/** In ms a second. */
const PRESSURED = 100;
const STRAINED = 400;
const SATURATED = 850;

/** How many times the others' load makes a subtask a hot one. */
const SKEW = 2;

/** Inputs whose event time is further apart than this are worth a warning. */
const LAG_MS = 10_000;

/** @typedef {{tone: string, text: string, vertex?: Vertex}} Finding */

/** @param {Load} load */
const busy = (load) => load.busy ?? 0;
/** @param {Load} load */
const pressure = (load) => load['back-pressured'] ?? 0;
/** @param {Input} input */
const progress = (input) => input.watermark ?? -Infinity;
/** @param {Vertex} vertex */
const quoted = (vertex) => `“${format.shorten(vertex.name, 80)}”`;

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 * @returns {T | undefined} the first of the greatest
 */
function greatest(items, measure) {
  return items.reduce((best, item) => (measure(item) > measure(best) ? item : best), items[0]);
}

/** @param {Vertex} vertex */
function describeSkew(vertex) {
  const hot = greatest(vertex.subtasks, busy);
  const others = vertex.subtasks.filter((subtask) => subtask !== hot);
  const average = others.reduce((sum, subtask) => sum + busy(subtask), 0) / others.length;

  if (!hot || !(busy(hot) > SKEW * average)) return '';
  return (
    ` Subtask ${hot.subtask + 1} of ${vertex.parallelism} has most of the work, while the others` +
    ` are ${format.share(average)} busy: its keys or splits may be too heavy.`
  );
}

/**
 * Back pressure travels upstream from the task that cannot keep up, and that one has none.
 * @param {Vertex[]} vertices
 * @returns {Finding}
 */
export function findBottleneck(vertices) {
  const running = vertices.filter((vertex) => vertex.status === 'RUNNING' && vertex.busy != null);
  const pressured = new Map(
    running.filter((one) => pressure(one) >= PRESSURED).map((one) => [one.id, one]),
  );
  /** @param {Vertex} vertex */
  const heldBy = (vertex) =>
    greatest(
      vertex.inputs.flatMap(({ id }) => pressured.get(id) ?? []),
      pressure,
    );
  const suspects = running.filter((one) => heldBy(one) && busy(one) >= STRAINED);
  const vertex = greatest(suspects.length > 0 ? suspects : running, busy);
  const waiting = greatest([...pressured.values()].reverse(), pressure);

  if (!vertex) return { tone: 'plain', text: 'No task has reported its load yet.' };
  const held = suspects.length > 0 && heldBy(vertex);
  const load = `${quoted(vertex)} is busy ${format.share(vertex.busy)} of the time`;
  if (held) {
    const effect = `keeps ${quoted(held)} waiting ${format.share(pressure(held))} of the time`;
    return { tone: 'warn', vertex, text: `${load}, and ${effect}.${describeSkew(vertex)}` };
  }
  if (waiting && pressure(waiting) >= STRAINED) {
    const wait = `${quoted(waiting)} waits ${format.share(pressure(waiting))} of the time`;
    const causes = 'a checkpoint may be aligning, or the network may be full';
    return { tone: 'warn', text: `${wait}, though no task after it is busy: ${causes}.` };
  }
  if (busy(vertex) >= SATURATED) {
    return { tone: 'warn', vertex, text: `${load}, and sets the pace.${describeSkew(vertex)}` };
  }
  return {
    tone: 'good',
    text: `None: every task has time to spare, and ${quoted(vertex)} has the least: it is ${format.share(vertex.busy)} busy.`,
  };
}

/** @param {Vertex} vertex */
function slowestInput(vertex) {
  return greatest(
    vertex.inputs.filter((input) => !input.idle),
    (input) => -progress(input),
  );
}

/**
 * How far the vertex's slowest input is behind its fastest that has not ended.
 * @param {Vertex} vertex
 */
function spread(vertex) {
  const times = vertex.inputs.filter((input) => !input.idle).map(progress);
  const open = times.filter((time) => time < format.END_OF_TIME);
  return open.length > 1 ? Math.max(...open) - Math.min(...open) || 0 : 0;
}

/** @param {Vertex} vertex */
function assignsTime(vertex) {
  return vertex.operators.some((operator) => operator.kind === 'time');
}

/**
 * Follows the slowest inputs upstream, to where event time begins.
 * @param {Map<string, Vertex>} byId
 * @param {Input} input
 * @returns {{origin: Vertex, subtask: number | null}}
 */
function trace(byId, input) {
  const origin = /** @type {Vertex} */ (byId.get(input.id));
  const further = assignsTime(origin) ? undefined : slowestInput(origin);
  return further ? trace(byId, further) : { origin, subtask: input.producer };
}

/**
 * @param {Vertex[]} vertices in topological order
 * @returns {Finding}
 */
export function findWatermarkHolder(vertices) {
  const byId = new Map(vertices.map((vertex) => [vertex.id, vertex]));
  const timed = new Set();

  for (const vertex of vertices) {
    const hasTime =
      assignsTime(vertex) || (vertex['output-watermark'] ?? Infinity) < format.END_OF_TIME;
    if (hasTime || vertex.inputs.some(({ id }) => timed.has(id))) timed.add(vertex.id);
  }
  if (timed.size === 0) return { tone: 'plain', text: 'This job does not use event time.' };
  const waiting = vertices.filter(
    (one) => one.status === 'RUNNING' && one.inputs.some(({ id }) => timed.has(id)),
  );
  const vertex = greatest(waiting.filter(slowestInput), spread);
  const input = vertex && slowestInput(vertex);
  if (!vertex || !input)
    return { tone: 'good', text: 'No task waits for the watermark of another.' };

  const { origin, subtask } = trace(byId, input);
  const part =
    origin.parallelism > 1 && subtask != null
      ? `, subtask ${subtask + 1} of ${origin.parallelism},`
      : '';
  const holder = `${quoted(origin)}${part}`;
  const lag = spread(vertex);
  if (input.watermark == null) {
    const text = `${holder} has sent no watermark, so event time stands still in ${quoted(vertex)}.`;
    return { tone: 'warn', vertex: origin, text };
  }
  const behind = lag > 0 ? `, ${format.duration(lag)} behind its other input` : '';
  const text = `${holder} holds ${quoted(vertex)} at ${format.watermark(input.watermark)}${behind}.`;
  return lag > LAG_MS ? { tone: 'warn', vertex: origin, text } : { tone: 'good', text };
}
