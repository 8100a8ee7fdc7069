// A job's graph: a box for each chain, tinted by how busy or back-pressured it is.

import { h } from './dom.js';
import * as format from './format.js';
import { address, bar } from './parts.js';

const WIDTH = 264;
const PAD = 14;
const HEAD = 38;
const ROW = 22;
const FOOT = 44;
const OPERATORS_SHOWN = 10;

/** A graph that would be wider runs from top to bottom, and is not shrunk to fit. */
const WIDE = 1600;

/** The latest layout. A job's shape never changes. @type {{jid: string, graph: dagre.graphlib.Graph} | null} */
let laidOut = null;

/** @param {Vertex} vertex */
function heightOf(vertex) {
  return HEAD + Math.min(vertex.operators.length, OPERATORS_SHOWN + 1) * ROW + FOOT;
}

/**
 * @param {Vertex[]} vertices
 * @param {string} direction
 */
function layOut(vertices, direction) {
  const graph = new dagre.graphlib.Graph({ multigraph: true });

  graph.setGraph({ rankdir: direction, ranksep: 44, nodesep: 36, marginx: 8, marginy: 16 });
  for (const vertex of vertices) {
    graph.setNode(vertex.id, { width: WIDTH, height: heightOf(vertex) });
    vertex.inputs.forEach(({ id }, index) =>
      graph.setEdge(id, vertex.id, { width: 76, height: 20, labelpos: 'c' }, `input ${index}`),
    );
  }
  dagre.layout(graph);
  return graph;
}

/** @param {Job} job */
function layoutOf({ jid, vertices }) {
  if (laidOut?.jid !== jid) {
    const across = layOut(vertices, 'LR');
    laidOut = { jid, graph: across.graph().width <= WIDE ? across : layOut(vertices, 'TB') };
  }
  return laidOut.graph;
}

/** @param {Point[]} points */
function curveThrough(points) {
  const [first, ...rest] = points;
  const bends = rest.slice(0, -1).map((point, index) => {
    const next = rest[index + 1];
    const weight = index === rest.length - 2 ? 1 : 0.5;
    const end = `${point.x + (next.x - point.x) * weight} ${point.y + (next.y - point.y) * weight}`;
    return `Q${point.x} ${point.y} ${end}`;
  });
  return `M${first.x} ${first.y}${bends.join('')}`;
}

/**
 * @param {dagre.graphlib.Graph} graph
 * @param {Vertex} vertex
 */
function drawInputs(graph, vertex) {
  return vertex.inputs.map((input, index) => {
    const { points, x, y } = graph.edge(input.id, vertex.id, `input ${index}`);
    return h(
      'g.edge',
      {},
      h('title', {}, input.idle ? 'Idle' : `Watermark: ${format.watermark(input.watermark)}`),
      h('path', { d: curveThrough(points), 'marker-end': 'url(#arrow)' }),
      h('text', { x, y: y - 8 }, input.ship_strategy.toLowerCase()),
    );
  });
}

/** The rate that says most of an operator: a sink sends nothing on. @param {Operator} operator */
function rateOf(operator) {
  return operator['records-out'] > 0 ? operator['records-out-rate'] : operator['records-in-rate'];
}

/** @param {Vertex} vertex */
function drawChain({ operators }) {
  const more = operators.length - OPERATORS_SHOWN;
  /** @param {number} index */
  const y = (index) => HEAD + (index + 0.7) * ROW;
  const rows = operators.slice(0, OPERATORS_SHOWN).map((operator, index) => {
    const link = index === 0 ? '' : operator.parent === index - 1 ? '↳ ' : '⤷ ';
    return [
      h('text.operator', { x: PAD, y: y(index) }, link, format.shorten(operator.name, 22)),
      h('text.end.quiet', { x: WIDTH - PAD, y: y(index) }, format.rate(rateOf(operator))),
    ];
  });
  return [rows, more > 0 && h('text.quiet', { x: PAD, y: y(OPERATORS_SHOWN) }, `and ${more} more`)];
}

/**
 * @param {Vertex} vertex
 * @param {Box} box
 * @param {{href: string, isChosen: boolean, tag?: string}} marks
 */
function drawVertex(vertex, { x, y, width, height }, { href, isChosen, tag }) {
  const busy = (vertex.busy ?? 0) / 1000;
  const pressured = (vertex['back-pressured'] ?? 0) / 1000;
  const shape = { width, height, rx: 10 };
  const choose = () => location.replace(href);
  const load = [
    `busy ${format.share(vertex.busy)}`,
    `back-pressured ${format.share(vertex['back-pressured'])}`,
  ];

  return h(
    `g.vertex.${isChosen ? 'chosen' : ''}`,
    {
      transform: `translate(${x - width / 2} ${y - height / 2})`,
      tabindex: 0,
      role: 'link',
      'aria-label': [vertex.name, ...load, tag].filter(Boolean).join(', '),
      onclick: choose,
      onkeydown: (event) =>
        void (event instanceof KeyboardEvent && event.key === 'Enter' && choose()),
    },
    h('title', {}, vertex.name),
    h('rect.ground', shape),
    h(busy >= pressured ? 'rect.busy' : 'rect.pressured', {
      ...shape,
      opacity: 0.3 * Math.max(busy, pressured),
    }),
    h('rect.frame', shape),
    h('text.quiet', { x: PAD, y: 24 }, `× ${vertex.parallelism}  ${vertex.status.toLowerCase()}`),
    tag && h('text.end.tag', { x: width - PAD, y: 24 }, tag),
    drawChain(vertex),
    bar(
      [
        ['busy', busy],
        ['pressured', pressured],
      ],
      { x: PAD, y: height - 36, width: width - 2 * PAD, height: 6 },
    ),
    h('text.quiet', { x: PAD, y: height - 13 }, load[0]),
    h('text.end.quiet', { x: width - PAD, y: height - 13 }, load[1]),
  );
}

/**
 * @param {Job} job
 * @param {string | undefined} chosen a vertex's id
 * @param {Map<Vertex | undefined, string>} tags
 */
export function drawGraph(job, chosen, tags) {
  if (job.vertices.length === 0) return h('p.empty', {}, 'The graph is not known.');
  const graph = layoutOf(job);
  const { width, height } = graph.graph();
  const arrow = {
    id: 'arrow',
    viewBox: '0 0 8 8',
    refX: 8,
    refY: 4,
    markerWidth: 6,
    markerHeight: 6,
    orient: 'auto',
  };
  const boxes = job.vertices.map((vertex) =>
    drawVertex(vertex, graph.node(vertex.id), {
      href: address('jobs', job.jid, 'graph', vertex.id),
      isChosen: vertex.id === chosen,
      tag: tags.get(vertex),
    }),
  );

  return h(
    'div.scrolls',
    {},
    h(
      `svg.graph.${width <= WIDE ? 'fits' : ''}`,
      {
        width,
        height,
        viewBox: `0 0 ${width} ${height}`,
        role: 'group',
        'aria-label': 'The graph',
      },
      h('defs', {}, h('marker', arrow, h('path', { d: 'M0 0L8 4L0 8z' }))),
      job.vertices.map((vertex) => drawInputs(graph, vertex)),
      boxes,
    ),
  );
}
