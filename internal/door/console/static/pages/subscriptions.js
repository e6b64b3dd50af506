import {h} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {href} from '../lib/router.js';
import {listing} from '../lib/table.js';
import {empty, figure, gauge, heading, queueLink, scoped, tag} from '../lib/widgets.js';

// A name or a topic string may have 10,240 bytes.
const LONGEST = 80;

const clipped = (text) => h('span', {title: text}, format.clip(text, LONGEST));
const ifHere = (cell) => (sub) => (sub.max_depth > 0 ? cell(sub) : h('span.muted', format.NONE));

function columns(qmgr) {
  const destination = (s) => {
    if (s.destination_qmgr && s.destination_qmgr !== qmgr) return `${s.destination} at ${s.destination_qmgr}`;
    return s.managed ? h('a', {href: href('queue', {name: s.destination}), title: s.destination}, 'Managed queue') : queueLink(s.destination);
  };
  return [
    {title: 'Subscription', sort: 'name', style: 'wrap', cell: (s) => [
      s.name ? h('b', clipped(s.name)) : h('span.muted', 'Unnamed'), ' ', !s.durable && tag('non-durable'),
      s.skipped > 0 && tag(`${format.count(s.skipped)} skipped`, 'warning'),
    ]},
    {title: 'Topic', style: 'wrap', cell: (s) => [
      h('a', {href: href('flow', {focus: s.topic})}, h('code', clipped(s.topic))), s.selector && h('div.muted', clipped(s.selector)),
    ]},
    {title: 'Delivers to', cell: destination},
    {title: 'Backlog', sort: 'backlog', style: 'number', cell: ifHere((s) => figure(s.backlog))},
    {title: 'Fill', sort: 'fill', cell: ifHere((s) => gauge(s.backlog, s.max_depth))},
    {title: 'Oldest', sort: 'age', style: 'number', cell: ifHere((s) => figure(s.backlog > 0 ? s.oldest_seconds : null, format.duration))},
    {title: 'Readers', style: 'number', cell: ifHere((s) => figure(s.consumers))},
    {title: 'Received', style: 'number', cell: (s) => h('span', {title: s.last_message && `Last at ${format.time(s.last_message)}`}, figure(s.messages))},
  ];
}

export function subscriptions(context) {
  const {element} = listing(context, {
    hasSystem: false,
    route: 'subscriptions',
    columns: columns(context.qmgr),
    sort: 'backlog',
    none: () => empty('No subscriptions', 'An application makes one by subscribing, and an administrator by ', h('code', 'DEFINE SUB'), '.'),
  });
  return [heading(scoped('Subscriptions', context.qmgr)), element];
}
