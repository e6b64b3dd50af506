import {get} from '../lib/api.js';
import {h} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {reasonOf} from '../lib/messages.js';
import {moment, MOMENT_HINT, momentInput} from '../lib/moment.js';
import {go, href} from '../lib/router.js';
import {pager, table} from '../lib/table.js';
import {empty, field, heading, input, once, scoped, searchForm, shortID, status, warnings} from '../lib/widgets.js';

const PAGE = 50;
const EVENTS_AT_FIRST = 3;
const FILTERS = ['queue', 'user', 'kind', 'outcome', 'text', 'from', 'to', 'msg_id', 'correl_id', 'selector', 'all'];
const RARER = ['msg_id', 'correl_id', 'selector', 'all', 'every'];
const TONES = {ok: 'good', refused: 'critical'};

const COLUMNS = [
  {title: 'Time', style: 'tight', cell: (r) => [
    format.instant(r.time),
    h('div', h('a.muted', {href: href('past', {when: r.index, qmgr: r.qmgr}), title: 'The queues as they were after this entry'}, `entry ${r.index}.${r.position}`)),
  ]},
  {title: 'Who', style: 'wrap', cell: (r) => [r.user, h('div.muted', r.application || (!r.user && (r.address ? 'no login' : 'the broker')))]},
  {title: 'Command', style: 'prose', cell: (r) => [
    r.mqsc ? h('code', r.mqsc) : [h('b', r.kind), ' ', r.object], particulars(r), events(r),
  ]},
  {title: 'Outcome', style: 'prose', cell: (r) => [
    status(TONES[r.outcome] ?? 'idle', r.reason ? reasonOf(r) : r.outcome), r.cause && h('div.muted', r.cause),
  ]},
];

export function audit({params, qmgr, signal}) {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, params[name]]));
  const text = (label, name, placeholder) => field(label, input(name, {value: params[name], placeholder}));
  const check = (label, name) => h('label.check', input(name, {type: 'checkbox', value: 'true', checked: Boolean(params[name])}), label);
  const results = h('div');

  once(results, {
    waiting: 'Reading the log…',
    load: () => get('/audit/log', {...filters, qmgr: !params.every && qmgr, before: params.before, limit: PAGE}, signal),
    draw: ({records, next, warnings: texts}) => [
      warnings(texts),
      records.length > 0 ? table(COLUMNS, records) : empty('Nothing matches', 'Every filter must hold. Names are matched in their own case.'),
      (records.length > 0 || next || params.before) && pager(`${format.plural(records.length, 'command')}, newest first. Times are in ${format.timeZone()}.`, {
        Newest: params.before && (() => go('audit', {...params, before: ''})),
        Older: next && (() => go('audit', {...params, before: next})),
      }),
    ],
  });

  return [
    heading(scoped('Audit log', params.every ? 'every queue manager' : qmgr), 'Who did what, when, and with what outcome.'),
    h('section.card',
      searchForm('audit', (values) => ({...values, from: moment(values.from), to: moment(values.to)}),
        text('Queue or topic', 'queue', 'PAY.*'),
        text('User', 'user'),
        text('Kind', 'kind', 'put, define'),
        text('Outcome', 'outcome', 'refused, or 2053'),
        text('Body contains', 'text'),
        field('From', momentInput('from', params.from, {placeholder: '15m, or 03:10'})),
        field('To', momentInput('to', params.to, {placeholder: 'now'})),
        h('button.primary', 'Search'),
        h('details', {open: RARER.some((name) => params[name])}, h('summary.muted', 'More filters'),
          h('div.filters',
            text('MsgId', 'msg_id'), text('CorrelId', 'correl_id'), text('Selector', 'selector', 'amount > 100'),
            check('Every queue manager', 'every'), check('Housekeeping too', 'all')),
          h('small.muted', `From and To: ${MOMENT_HINT}`))),
      results),
  ];
}

// particulars lists what the record has of a login, a change to a user, or a node's call.
function particulars({login, user_change: change, call, address}) {
  const pairs = Object.entries({address, ...login, ...change, ...call}).filter(([, value]) => value);
  return pairs.length > 0 && h('div.events', pairs.map(([name, value]) => (value === true ? name : `${name} ${value}`)).join(' · '));
}

function events({events: all = [], events_left_out: leftOut = 0}) {
  const list = (some) => h('ul.events', some.map((event) => h('li',
    `${event.kind} `, event.queue ?? event.topic, event.count > 1 && ` ×${format.count(event.count)}`, event.reason && ` (${reasonOf(event)})`, ' ',
    event.msg_id && shortID(event.msg_id, href('trace', {msg_id: event.msg_id})))));
  return [
    list(all.slice(0, EVENTS_AT_FIRST)),
    all.length > EVENTS_AT_FIRST && h('details', h('summary.muted', `${format.count(all.length + leftOut - EVENTS_AT_FIRST)} more`),
      list(all.slice(EVENTS_AT_FIRST)),
      leftOut > 0 && h('span.muted', `${format.count(leftOut)} are left out; raftmq audit log lists them all.`)),
  ];
}
