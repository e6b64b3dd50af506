import {get, quote} from '../lib/api.js';
import {h, patch} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {messageList} from '../lib/messages.js';
import {moment, MOMENT_HINT, momentInput} from '../lib/moment.js';
import {go, href} from '../lib/router.js';
import {pager, table} from '../lib/table.js';
import {empty, figure, gauge, heading, input, notice, once, scoped, searchForm} from '../lib/widgets.js';

const PAGE = 50;
const NO_OBJECT = 2085;
const SHORTCUTS = ['1m', '15m', '1h', '24h'];

export function past({params: {when, name, queue}, qmgr, signal}) {
  const results = h('div.stack');
  const command = `DISPLAY QLOCAL(${quote(queue || name || '*')}) CURDEPTH MAXDEPTH IPPROCS OPPROCS`;
  const load = () => get('/audit/display', {when, qmgr, command}, signal).catch((error) => {
    if (error.reason !== NO_OBJECT) throw error;
    return null;
  });

  function draw(answer) {
    if (!answer) return h('section.card', empty('There was no such queue then', 'Give a whole name, or its start and a *.'));
    const {index, time, objects} = answer;
    return [
      notice('info', h('b', `As of ${format.instant(time)}`), `, log entry ${index}. This is a replay, and does not change. `,
        queue && h('a', {href: href('past', {when})}, 'All queues then')),
      h('section.card', depths(objects.filter((q) => name || queue || q.curdepth > 0 || !q.queue.startsWith('SYSTEM.')), index)),
      queue && messageList({qmgr, queue, when: index}, signal).element,
    ];
  }

  if (when) once(results, {waiting: 'Replaying the log…', load, draw});
  else results.append(h('section.card', empty('Choose a moment', MOMENT_HINT)));

  return [
    heading(scoped('Past queues', qmgr), 'The queues and their messages as they were at any moment in the history.'),
    h('section.card', searchForm('past', (values) => ({when: moment(values.when), [queue && values.name === queue ? 'queue' : 'name']: values.name.trim()}),
      h('label.field.wide', h('span', 'When'), momentInput('when', when, {required: true, placeholder: '03:10, or 15m', 'data-focus': !when})),
      h('label.field.wide', h('span', 'Queues'), input('name', {value: queue || name, placeholder: 'All, or PAY.*'})),
      h('button.primary', 'Show'),
      SHORTCUTS.map((ago) => h('button', {type: 'button', onclick: () => go('past', {when: moment(ago), name, queue})}, `${ago} ago`)))),
    results,
  ];
}

// The whole answer is here already, so it is paged in the browser, deepest first.
function depths(queues, when) {
  if (queues.length === 0) return empty('There were no queues then', 'Empty SYSTEM queues are left out unless you name them.');
  const sorted = queues.toSorted((a, b) => b.curdepth - a.curdepth);
  const columns = [
    {title: 'Queue', style: 'label', cell: (q) => h('a.name', {href: href('past', {when, queue: q.queue})}, q.queue)},
    {title: 'Depth', style: 'number', cell: (q) => figure(q.curdepth)},
    {title: 'MAXDEPTH', style: 'number minor', cell: (q) => h('span.muted', format.count(q.maxdepth))},
    {title: 'Fill', cell: (q) => gauge(q.curdepth, q.maxdepth)},
    {title: 'Readers', style: 'number', cell: (q) => figure(q.ipprocs)},
    {title: 'Writers', style: 'number', cell: (q) => figure(q.opprocs)},
  ];
  const body = h('div');
  function show(offset) {
    const rows = sorted.slice(offset, offset + PAGE);
    patch(body, table(columns, rows), sorted.length > 1 && pager(`${format.count(offset + 1)}–${format.count(offset + rows.length)} of ${format.count(sorted.length)}, deepest first`, {
      Previous: offset > 0 && (() => show(offset - PAGE)),
      Next: offset + PAGE < sorted.length && (() => show(offset + PAGE)),
    }));
  }
  show(0);
  return body;
}
