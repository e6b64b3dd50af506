// Line charts. The plot is an SVG that stretches, and its labels are HTML, which does not.

import {h, patch, svg} from './dom.js';
import * as format from './format.js';

const WIDTH = 1000;
const HEIGHT = 100;

/**
 * chart returns {element, show}. show takes the samples' times, in milliseconds, and an
 * array of values for each of names. The pointer or the arrow keys pick a sample to read.
 */
export function chart(title, names, formatValue) {
  let times = [];
  let lines = [];
  let picked = null; // a time, so that it stays on its sample as the chart moves on

  const legend = h('div.legend');
  const scale = h('div.scale', {'aria-hidden': 'true'});
  const span = h('div.span', {'aria-hidden': 'true'});
  const plot = svg('svg.plot', {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    preserveAspectRatio: 'none',
    role: 'img',
    tabindex: 0,
    onpointermove(event) {
      const box = plot.getBoundingClientRect();
      pick(Math.round((event.clientX - box.left) / box.width * (times.length - 1)));
    },
    onkeydown(event) {
      const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
      if (step) pick(shown() + step);
    },
    onpointerleave: () => pick(null),
    onblur: () => pick(null),
  });

  function shown() {
    return times.includes(picked) ? times.indexOf(picked) : times.length - 1;
  }

  function pick(index) {
    picked = index === null ? null : times[Math.max(0, Math.min(index, times.length - 1))];
    draw();
  }

  function draw() {
    const peak = Math.max(0, ...lines.flat());
    const top = roundUp(peak);
    const x = (i) => ((times[i] - times[0]) / (times.at(-1) - times[0] || 1) * WIDTH).toFixed(1);
    const path = (values) => values.map((v, i) => `${x(i)},${(HEIGHT - v / top * HEIGHT).toFixed(1)}`).join(' ');
    const at = shown();
    const reading = times.includes(picked);
    const drawable = times.length > 1;

    plot.setAttribute('aria-label', `${title}: at most ${formatValue(peak)} in this period`);
    patch(plot,
      [0, HEIGHT / 2, HEIGHT].map((y) => svg('line.grid', {x1: 0, x2: WIDTH, y1: y, y2: y})),
      drawable && svg('polygon.area', {points: `0,${HEIGHT} ${path(lines[0])} ${WIDTH},${HEIGHT}`}),
      drawable && lines.map((values, i) => svg(`polyline.series-${i}`, {points: path(values)})),
      reading && svg('line.cursor', {x1: x(at), x2: x(at), y1: 0, y2: HEIGHT}));
    patch(scale, [top, top / 2, 0].map((v) => h('span', format.compact(v))));
    patch(span, drawable
      ? [times[0], (times[0] + times.at(-1)) / 2, times.at(-1)].map((t) => h('span', format.clock(t)))
      : h('span', 'Waiting for samples'));
    patch(legend,
      h('span.muted', reading && format.clock(picked)),
      names.map((name, i) => h('span',
        svg('svg.swatch', {viewBox: '0 0 18 8', 'aria-hidden': 'true'}, svg(`polyline.series-${i}`, {points: '0,4 18,4'})),
        name, ' ', reading && h('b', formatValue(lines[i][at])))));
  }

  draw();
  return {
    element: h('section.card', h('header', h('h2', title), legend), h('div.chart', scale, plot, span)),
    show(newTimes, ...newLines) {
      times = newTimes;
      lines = newLines;
      draw();
    },
  };
}

// roundUp returns a top for the scale whose half is a round number too.
function roundUp(peak) {
  if (peak <= 2) return 2;
  const magnitude = 10 ** Math.floor(Math.log10(peak));
  return [1, 2, 4, 6, 8, 10].map((m) => m * magnitude).find((top) => top >= peak);
}
