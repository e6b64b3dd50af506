import * as cluster from '../lib/cluster.js';
import {h, patch} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {href} from '../lib/router.js';
import {table} from '../lib/table.js';
import {trafficCharts} from '../lib/traffic.js';
import {card, figure, heading, status, tag, tile} from '../lib/widgets.js';

// More than this would push the nodes off the screen.
const SHOWN_AT_FIRST = 5;

const ROLES = {
  leader: ['good', 'Leader'],
  follower: ['idle', 'Follower'],
  candidate: ['warning', 'Candidate'],
  forming: ['warning', 'Forming'],
  unreachable: ['critical', 'Unreachable'],
};

const ifHeard = (cell) => (node) => (node.role === 'unreachable' ? h('span.muted', format.NONE) : cell(node));

const NODES = [
  {title: 'Node', cell: (n) => h('b', n.name)},
  {title: 'Role', cell: role},
  {title: 'Replication', style: 'wrap', cell: ifHeard(replication)},
  {title: 'Address', cell: (n) => h('span.muted', cluster.addressOf(n.name) ?? format.NONE)},
  {title: 'Term', style: 'number', cell: ifHeard((n) => format.count(n.term))},
  {title: 'Applied', style: 'number', cell: ifHeard((n) => format.count(n.applied))},
  {title: 'History', style: 'number', cell: ifHeard((n) => format.bytes(n.history_bytes))},
  {title: 'Disk free', style: 'number', cell: ifHeard((n) => format.bytes(n.free_bytes))},
  {title: 'Heap', style: 'number', cell: ifHeard((n) => format.bytes(n.heap_bytes))},
];

const QUEUE_MANAGERS = [
  {title: 'Name', cell: (m) => h('a.name', {href: href('queues', {qmgr: m.name})}, m.name)},
  {title: 'Queues', style: 'number', cell: (m) => figure(m.queues)},
  {title: 'Subscriptions', style: 'number', cell: (m) => figure(m.subscriptions)},
  {title: 'Channels', style: 'number', cell: (m) => figure(m.channels)},
  {title: 'Connections', style: 'number', cell: (m) => figure(m.connections)},
  {title: 'Messages', style: 'number', cell: (m) => figure(m.depth)},
  {title: 'Put/s', style: 'number', cell: (m) => figure(m.put_rate, format.rate)},
  {title: 'Got/s', style: 'number', cell: (m) => figure(m.get_rate, format.rate)},
];

export function overview({signal}) {
  const tiles = h('div.tiles');
  const attention = h('div');
  const nodes = h('div');
  const managers = h('div');
  const charts = trafficCharts('Messages on all queues');
  cluster.watch((now) => {
    patch(tiles,
      tile('Leader', now.leader || status('critical', 'None'), `${now.nodes.filter((n) => n.in_sync).length} of ${format.plural(now.nodes.length, 'node')} in sync`),
      tile('Put', format.rate(now.put_rate), 'messages a second'),
      tile('Got', format.rate(now.get_rate), 'messages a second'),
      tile('On queues', format.count(now.depth), 'messages'));
    patch(attention, attentionList(now));
    patch(nodes, table(NODES, now.nodes, {key: (n) => n.name}));
    patch(managers, table(QUEUE_MANAGERS, now.queue_managers, {key: (m) => m.name}));
    charts.show(now.history);
  }, signal);
  return [heading('Overview'), tiles, card('Needs attention', null, attention), charts.element, card('Nodes', null, nodes), card('Queue managers', null, managers)];
}

function role(node) {
  const [tone, name] = ROLES[node.role] ?? ['idle', node.role];
  if (node.role === 'follower') return node.voter ? name : `${name}, no vote yet`;
  return status(tone, name);
}

function replication(node) {
  const trouble = node.problem ?? node.pressure;
  if (trouble) return status('critical', trouble);
  if (node.in_sync) return status('good', 'In sync');
  return status('warning', node.lag_entries > 0 ? `Behind by ${format.count(node.lag_entries)} (${format.bytes(node.lag_bytes)})` : 'Not in sync');
}

function attentionList({attention, attention_total: total, queue_managers: managers}) {
  if (total === 0) return h('p.padded', status('good', 'Nothing needs attention.'));
  const list = (items) => h('ul.attention', items.map((item) => h('li',
    status(item.severity, item.severity === 'critical' ? 'Critical' : 'Warning'),
    h('span', item.text, ' ', managers.length > 1 && item.qmgr && tag(item.qmgr)),
    remedy(item))));
  return [
    list(attention.slice(0, SHOWN_AT_FIRST)),
    total > SHOWN_AT_FIRST && h('details.more', h('summary', `${format.count(total - SHOWN_AT_FIRST)} more`),
      list(attention.slice(SHOWN_AT_FIRST)),
      total > attention.length && h('p.padded.muted', `Only the worst ${attention.length} are listed.`)),
  ];
}

function remedy({kind, qmgr, name}) {
  const address = {
    queue: href('queue', {qmgr, name}),
    subscription: href('subscriptions', {qmgr, search: name}),
    channel: href('channels', {qmgr, search: name}),
  }[kind];
  return address && h('a', {href: address}, `Open the ${kind}`);
}
