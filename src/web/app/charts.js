// Charts over time, drawn by Chart.js in the colours of the theme.

import { h } from './dom.js';
import * as format from './format.js';

/** @typedef {{label: string, points: Point[]}} Series */

/** @type {Map<HTMLCanvasElement, Chart>} */
const charts = new Map();

/**
 * @param {string} id
 * @param {string} label
 */
export function chartPlace(id, label) {
  return h('div.chart', {}, h('canvas', { id, role: 'img', 'aria-label': label }));
}

/** @param {string} name */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {{ticks: {value: number}[], min: number, max: number}} scale */
function dropOuterTicks(scale) {
  scale.ticks = scale.ticks.filter(({ value }) => value >= scale.min && value <= scale.max);
}

/**
 * @param {(value: number) => string} show
 * @param {boolean} hasLegend
 */
function optionsFor(show, hasLegend) {
  const ticks = { color: colour('muted'), maxRotation: 0 };
  const grid = { color: colour('line'), drawBorder: false };
  /** @typedef {{parsed: Point, dataset: Series}} Item */
  const callbacks = {
    title: (/** @type {Item[]} */ [item]) => format.time(item.parsed.x),
    label: (/** @type {Item} */ item) => `${item.dataset.label}: ${show(item.parsed.y)}`,
  };

  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: 'index', intersect: false },
    scales: {
      x: {
        type: 'linear',
        bounds: 'data',
        afterBuildTicks: dropOuterTicks,
        grid: { ...grid, display: false },
        ticks: {
          ...ticks,
          maxTicksLimit: 5,
          precision: -3,
          includeBounds: false,
          callback: format.clock,
        },
      },
      y: {
        beginAtZero: true,
        grace: '10%',
        grid,
        ticks: { ...ticks, maxTicksLimit: 5, precision: 0, callback: show },
      },
    },
    plugins: {
      legend: {
        display: hasLegend,
        align: 'end',
        labels: { color: ticks.color, boxWidth: 10, boxHeight: 10 },
      },
      tooltip: { callbacks },
    },
  };
}

/**
 * Fills a chartPlace that is in the document.
 * @param {string} id
 * @param {Series[]} series one or two
 * @param {(value: number) => string} show
 */
export function drawChart(id, series, show) {
  const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById(id));
  const options = optionsFor(show, series.length > 1);
  const chart =
    charts.get(canvas) ?? new Chart(canvas, { type: 'line', data: { datasets: [] }, options });

  charts.set(canvas, chart);
  series.forEach(({ label, points }, index) => {
    const line = colour(index === 0 ? 'accent' : 'second');
    chart.data.datasets[index] = Object.assign(chart.data.datasets[index] ?? {}, {
      label,
      data: [...points],
      borderColor: line,
      backgroundColor: `${line}22`,
      borderWidth: 2,
      pointRadius: points.length > 2 ? 0 : 2,
      fill: index === 0,
    });
  });
  chart.options = options;
  chart.update();
}

/** Frees the charts that have left the document. */
export function sweepCharts() {
  for (const [canvas, chart] of charts) {
    if (canvas.isConnected) continue;
    chart.destroy();
    charts.delete(canvas);
  }
}
