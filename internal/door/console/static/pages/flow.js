import {get, path} from '../lib/api.js';
import {h, patch, svg} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {layOut} from '../lib/layout.js';
import {poll} from '../lib/poll.js';
import {href} from '../lib/router.js';
import {empty, failure, fillTone, heading, input, loading, notice, scoped, searchForm} from '../lib/widgets.js';
import {channelTone} from './channels.js';

const BOX = {width: 184, height: 48};
const STEP = {x: 268, y: 62};
const MARGIN = 4;
const NAME_LENGTH = 23;

const KINDS = {queue: 'Queue', alias: 'Alias', remote: 'Remote queue', topic: 'Topic', subscription: 'Subscription', channel: 'Channel', qmgr: 'Queue manager'};
// The other kinds of edge are plain from what they join.
const EDGE_LABELS = {stream: 'stream', backout: 'backout'};

export function flow({params: {focus}, qmgr, signal}) {
  const body = h('div', loading());
  poll({
    signal,
    load: (limit) => get(path`/qmgr/${qmgr}/flow`, {focus}, limit),
    show: (graph) => patch(body, picture(graph, focus)),
    fail: (error) => patch(body, failure(error)),
  });
  return [
    heading(scoped('Flow', qmgr), 'Where messages go, from left to right. A dashed line carries copies or rejects.'),
    h('section.card',
      searchForm('flow', (values) => values,
        input('focus', {type: 'search', value: focus, placeholder: 'A name or a topic string', 'aria-label': 'Show what is connected to'}),
        h('button', 'Show what it connects to'),
        focus && h('a.button', {href: href('flow')}, 'Show all')),
      body),
  ];
}

function picture({nodes, edges, total, truncated}, focus) {
  if (nodes.length === 0) {
    return focus
      ? empty(`Nothing is named ${focus}`, 'Give the whole name, in its own case.')
      : empty('No routes yet', 'Aliases, streaming queues, subscriptions, remote queues and channels will show here.');
  }
  return [
    truncated && notice('info', `This shows ${format.count(nodes.length)} of ${format.count(total)} objects. Name one to see what it connects to.`),
    h('div.flow', layOut(nodes, edges).map(({boxes, routes, columns, rows}) => {
      const width = (columns - 1) * STEP.x + BOX.width + 2 * MARGIN;
      const height = (rows - 1) * STEP.y + BOX.height + 2 * MARGIN;
      return svg('svg', {'data-key': boxes[0].node.id, width, height, viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`},
        routes.map(line),
        boxes.toSorted((a, b) => a.column - b.column || a.row - b.row).map((placed) => box(placed, routes, focus)));
    })),
  ];
}

function line({edge, stops, backward}) {
  const left = (stop) => stop.column * STEP.x;
  const level = (stop) => stop.row * STEP.y + BOX.height / 2 + (backward ? 14 : 0);
  const gap = STEP.x - BOX.width;
  const curves = stops.slice(1).map((stop, i) => {
    const [x, y, bend] = [left(stop), level(stop), left(stop) - gap * 0.7];
    return `C${bend},${level(stops[i])} ${x - gap * 0.9},${y} ${x - gap * 0.4},${y} H${stop.node ? x : x + BOX.width}`;
  });
  const start = left(stops[0]) + BOX.width;
  const tip = backward ? `M${start},${level(stops[0])} l7,-4 v8z` : `M${left(stops.at(-1))},${level(stops.at(-1))} l-7,-4 v8z`;
  const label = EDGE_LABELS[edge.kind] && (edge.label ?? EDGE_LABELS[edge.kind]);
  return svg('g.route', {class: label && 'dashed'},
    svg('path', {d: `M${start},${level(stops[0])} ${curves.join(' ')}`}),
    svg('path.tip', {d: tip}),
    label && svg('text', {x: left(stops[1]) - 9, y: level(stops[1]) + (backward ? 14 : -7)}, label));
}

function box(placed, routes, focus) {
  const {node, column, row} = placed;
  const [tone, state] = condition(node);
  const onward = routes.filter(({edge}) => edge.from === node.id).map(({stops, backward}) => stops.at(backward ? 0 : -1).node.name);
  const rounded = node.kind === 'topic' || node.kind === 'subscription';
  return svg(`a.box.${tone}`, {href: address(node), 'data-key': node.id, 'data-kind': node.kind, 'aria-current': node.name === focus && 'true'},
    svg('title', `${KINDS[node.kind]} ${node.name}`, state && `, ${state}`, onward.length > 0 && `. Leads to ${onward.join(', ')}`),
    svg('g', {transform: `translate(${column * STEP.x} ${row * STEP.y})`},
      svg('rect', {...BOX, rx: rounded ? 16 : 5}),
      svg('text.kind', {x: 12, y: 18}, KINDS[node.kind]),
      svg('text.state', {x: BOX.width - 12, y: 18}, state),
      svg('text.title', {x: 12, y: 36}, format.clip(node.name || 'Unnamed', NAME_LENGTH))));
}

function condition(node) {
  if (node.missing) return ['critical', 'not found'];
  if (node.status) return [channelTone(node.status), node.status];
  if (!node.max_depth) return ['idle', ''];
  const {depth = 0, max_depth: maxDepth} = node;
  const tone = fillTone(depth, maxDepth);
  if (tone === 'info') return ['idle', `depth ${format.compact(depth)}`];
  return [tone, tone === 'critical' ? 'full' : `${Math.floor(depth / maxDepth * 100)}% full`];
}

function address({kind, name, missing}) {
  if (missing || kind === 'topic' || kind === 'qmgr') return href('flow', {focus: name});
  return kind === 'subscription' || kind === 'channel' ? href(`${kind}s`, {search: name}) : href('queue', {name});
}
