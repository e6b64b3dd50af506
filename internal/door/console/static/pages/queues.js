import {defineQueue} from '../lib/actions.js';
import {h} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {go} from '../lib/router.js';
import {listing} from '../lib/table.js';
import {choice, empty, figure, gauge, heading, queueLink, scoped, tag} from '../lib/widgets.js';

const TYPES = [['', 'All types'], ['local', 'Local'], ['alias', 'Alias'], ['remote', 'Remote'], ['model', 'Model']];

const ifLocal = (cell) => (queue) => queue.type === 'local' && cell(queue);

const COLUMNS = [
  {title: 'Queue', sort: 'name', style: 'label', cell: (q) => [queueLink(q.name), ' ', queueTags(q)]},
  {title: 'Depth', sort: 'depth', style: 'number', cell: ifLocal((q) => figure(q.depth))},
  {title: 'MAXDEPTH', style: 'number minor', cell: ifLocal((q) => h('span.muted', format.count(q.max_depth)))},
  {title: 'Fill', sort: 'fill', cell: ifLocal((q) => gauge(q.depth, q.max_depth))},
  {title: 'Oldest', sort: 'age', style: 'number', cell: ifLocal((q) => figure(q.depth > 0 ? q.oldest_seconds : null, format.duration))},
  {title: 'Put/s', sort: 'put_rate', style: 'number', cell: ifLocal((q) => figure(q.put_rate, format.rate))},
  {title: 'Got/s', sort: 'get_rate', style: 'number', cell: ifLocal((q) => figure(q.get_rate, format.rate))},
  {title: 'Readers', style: 'number', cell: ifLocal((q) => figure(q.readers))},
  {title: 'Writers', style: 'number', cell: ifLocal((q) => figure(q.writers))},
];

/** queueTags says what sets a queue apart from a plain local one. */
export function queueTags(queue) {
  return [
    queue.type !== 'local' && tag(queue.target ? `${queue.type} → ${queue.target}` : queue.type),
    queue.dead_letter && tag('dead letters', queue.depth > 0 ? 'warning' : 'idle'),
    queue.transmission && tag('transmission'),
    queue.dynamic && tag('dynamic'),
    queue.shared && tag('shared'),
    queue.stream_queue && tag('streams'),
    queue.put_inhibited && tag('put disabled', 'warning'),
    queue.get_inhibited && tag('get disabled', 'warning'),
  ];
}

export function queues(context) {
  const {qmgr, params} = context;
  const {element} = listing(context, {
    route: 'queues',
    columns: COLUMNS,
    // With thousands of queues, the first page should be the ones in trouble.
    sort: 'fill',
    filters: [choice('type', TYPES, params.type, {'aria-label': 'Type'})],
    none: () => empty('No queues yet', 'Define one with the button above, or at the MQSC prompt. Those that you may not display are left out.'),
  });
  const define = () => defineQueue(qmgr, (name) => go('queue', {name}));
  return [heading(scoped('Queues', qmgr), null, h('button.primary', {onclick: define}, 'Define a queue')), element];
}
