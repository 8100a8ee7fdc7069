// What the page has seen of a job while it was open. The cluster keeps no series.

const POINTS_MAX = 600;
const JOBS_MAX = 20;

/** @typedef {{read: Point[], written: Point[], checkpoints: Checkpoint[]}} History */

/** The least recently seen comes first. @type {Map<string, History>} */
const histories = new Map();

/**
 * The records a second that enter the job, and those that reach the ends of its graph.
 * @param {Job} job
 */
export function throughputOf({ vertices }) {
  const feeding = new Set(vertices.flatMap((vertex) => vertex.inputs.map(({ id }) => id)));
  let read = 0;
  let written = 0;

  for (const { id, inputs, operators } of vertices) {
    const parents = new Set(operators.map((operator) => operator.parent));

    if (inputs.length === 0) read += operators[0]?.['records-out-rate'] ?? 0;
    operators.forEach((operator, index) => {
      const isSink = !parents.has(index) && (!feeding.has(id) || operator['records-out'] === 0);
      if (isSink) written += operator['records-in-rate'] ?? 0;
    });
  }
  return { read, written };
}

/**
 * @param {Job} job
 * @param {Checkpoints} checkpoints
 * @returns {History}
 */
export function remember(job, checkpoints) {
  const old = histories.get(job.jid) ?? { read: [], written: [], checkpoints: [] };
  const { read, written } = throughputOf(job);
  const x = job.now;
  const goesOn = job['end-time'] <= 0;
  const completed = checkpoints.history.filter(({ status }) => status === 'COMPLETED');
  const byId = new Map([...old.checkpoints, ...completed].map((one) => [one.id, one]));
  const history = {
    read: goesOn ? [...old.read, { x, y: read }].slice(-POINTS_MAX) : old.read,
    written: goesOn ? [...old.written, { x, y: written }].slice(-POINTS_MAX) : old.written,
    checkpoints: [...byId.values()].sort((a, b) => a.id - b.id).slice(-POINTS_MAX),
  };

  histories.delete(job.jid);
  histories.set(job.jid, history);
  if (histories.size > JOBS_MAX) histories.delete([...histories.keys()][0]);
  return history;
}
