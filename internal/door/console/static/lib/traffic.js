// The two charts of a history: messages in and out, and depth.

import {chart} from './chart.js';
import {h} from './dom.js';
import * as format from './format.js';

export function trafficCharts(depthTitle) {
  const rates = chart('Messages a second', ['Put', 'Got'], format.rate);
  const depth = chart(depthTitle, ['Messages'], format.count);
  return {
    element: h('div.halves', rates.element, depth.element),
    show({points}) {
      const times = points.map((point) => Date.parse(point.time));
      rates.show(times, points.map((point) => point.put_rate), points.map((point) => point.get_rate));
      depth.show(times, points.map((point) => point.depth));
    },
  };
}
