import {changeMaxDepth, clearQueue, moveMessages, putMessage} from '../lib/actions.js';
import {get, mqsc, path, quote} from '../lib/api.js';
import {h, patch} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {messageList} from '../lib/messages.js';
import {poll} from '../lib/poll.js';
import {href} from '../lib/router.js';
import {pager, table} from '../lib/table.js';
import {trafficCharts} from '../lib/traffic.js';
import {card, facts, failure, gauge, heading, loading, once, queueLink, scoped, tile} from '../lib/widgets.js';
import {queueTags} from './queues.js';

const HANDLES = [
  {title: 'Application', cell: (handle) => handle.application || format.NONE},
  {title: 'User', cell: (handle) => handle.user || format.NONE},
  {title: 'Address', cell: (handle) => handle.address || format.NONE},
  {title: 'Open to', cell: (handle) => [
    handle.input && (handle.exclusive ? 'get (exclusive)' : 'get'), handle.output && 'put', handle.browse && 'browse',
  ].filter(Boolean).join(', ') || 'inquire'},
];

export function queue({params: {name}, qmgr, signal}) {
  const top = h('div.stack', loading());
  const rest = h('div.stack', {hidden: true});
  const charts = trafficCharts('Depth');
  const details = h('div');
  const handles = h('div');
  let messages;
  let sawDeadLetters = false;

  function done() {
    refresh();
    messages?.reload();
  }

  function title(q) {
    const action = (label, onclick) => h('button', {onclick, 'data-key': label}, label);
    const local = q?.type === 'local';
    return [
      h('nav.crumbs', {'aria-label': 'Breadcrumbs'}, h('a', {href: href('queues')}, 'Queues')),
      heading([scoped(name, qmgr), ' ', q && queueTags(q)], q?.description,
        local && (q.dead_letter || sawDeadLetters) && action('Move dead letters back', () => moveMessages(qmgr, name, {back: true}, done)),
        q && q.type !== 'model' && action('Put a message', () => putMessage(qmgr, name, done)),
        local && [
          action('Move', () => moveMessages(qmgr, name, {}, done)),
          action('Change MAXDEPTH', () => changeMaxDepth(qmgr, q, refresh)),
          action('Clear', () => clearQueue(qmgr, q, done)),
        ]),
    ];
  }

  function build(q) {
    const about = card('Details', h('div.links',
      h('a', {href: href('flow', {focus: name})}, 'Flow'), h('a', {href: href('audit', {queue: name})}, 'Audit log')), details);
    if (q.type === 'local') {
      messages = messageList({qmgr, queue: name}, signal, (page) => {
        sawDeadLetters = page.some((message) => message.dead_letter);
        if (sawDeadLetters) refresh();
      });
      rest.append(charts.element, h('div.halves', about, card('Who has it open', null, handles)), messages.element);
    } else {
      rest.append(about);
    }
    rest.append(definition(qmgr, name, signal));
  }

  const refresh = poll({
    signal,
    load: (limit) => get(path`/qmgr/${qmgr}/queues/${name}`, {}, limit),
    show(answer) {
      const q = answer.queue;
      if (!rest.hasChildNodes()) build(q);
      rest.hidden = false;
      patch(top, title(q), q.type === 'local' && tiles(q));
      patch(details, describe(q));
      patch(handles, openers(answer));
      charts.show(answer.history);
    },
    fail(error) {
      rest.hidden = true;
      patch(top, title(), failure(error), h('p', h('a', {href: href('audit', {queue: name})}, 'Look for it in the audit log')));
    },
  });
  return [top, rest];
}

function tiles(q) {
  const last = (when) => (when ? `last at ${format.time(when)}` : 'none seen');
  return h('div.tiles',
    tile('Depth', [format.count(q.depth), h('small', ` of ${format.count(q.max_depth)}`)], gauge(q.depth, q.max_depth), h('div', outlook(q))),
    tile('Oldest message', q.depth > 0 ? format.duration(q.oldest_seconds) : format.NONE,
      q.readers > 0 ? format.plural(q.readers, 'reader') : 'nobody has it open to get'),
    tile('Put a second', format.rate(q.put_rate), last(q.last_put)),
    tile('Got a second', format.rate(q.get_rate), last(q.last_get)));
}

function outlook(q) {
  const growth = q.put_rate - q.get_rate;
  // A smaller difference between the rates is noise.
  const clear = Math.abs(growth) > Math.max(q.put_rate, q.get_rate) / 10;
  if (!clear || q.depth === 0) return null;
  if (growth < 0) return `empty in ${format.duration(q.depth / -growth)} at this rate`;
  return q.depth < q.max_depth && `full in ${format.duration((q.max_depth - q.depth) / growth)} at this rate`;
}

function describe(q) {
  const local = q.type === 'local';
  return facts([
    ['Type', q.type],
    [q.targets_topic ? 'Target topic' : 'Target', q.target && (q.type === 'alias' && !q.targets_topic ? queueLink(q.target) : q.target)],
    ['At queue manager', q.remote_qmgr],
    ['Transmission queue', q.transmission_queue && queueLink(q.transmission_queue)],
    ['Streams to', q.stream_queue && [queueLink(q.stream_queue), q.must_duplicate ? ' (MUSTDUP)' : ` (BESTEF, ${format.count(q.skipped)} skipped)`]],
    ['Backout queue', q.backout_queue && queueLink(q.backout_queue)],
    ['Messages', local && `${format.count(q.puts)} put, ${format.count(q.gets)} got, ${format.count(q.expired)} expired`],
    ['Uncommitted', local && format.count(q.uncommitted)],
  ]);
}

function openers({handles, handles_total: total}) {
  if (total === 0) return h('p.padded.muted', 'No application has this queue open.');
  return [
    h('div.short', table(HANDLES, handles)),
    total > handles.length && pager(`${format.count(handles.length)} of ${format.count(total)}`, {}),
  ];
}

// A DISPLAY is an entry in the log, so the definition is read only when it is opened.
function definition(qmgr, name, signal) {
  const body = h('div');
  const ontoggle = ({target}) => target.open && once(body, {
    load: () => mqsc(qmgr, `DISPLAY QUEUE(${quote(name)}) ALL`, signal),
    draw: ({text}) => h('pre.report', text),
  });
  return h('details.card', {ontoggle}, h('summary', 'All attributes'), body);
}
