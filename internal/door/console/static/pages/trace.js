import {get} from '../lib/api.js';
import {h} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {reasonOf} from '../lib/messages.js';
import {moment, momentInput} from '../lib/moment.js';
import {href} from '../lib/router.js';
import {table} from '../lib/table.js';
import {card, choice, empty, field, heading, icon, input, notice, once, queueLink, searchForm, shortID, status, warnings} from '../lib/widgets.js';

const WAYS = [['msg_id', 'MsgId'], ['correl_id', 'CorrelId'], ['text', 'Text in its body'], ['selector', 'Selector']];
const NO_MESSAGE = 2033;

// Each kind of step or state: its tone, and the words that go before its queue or topic.
const KINDS = {
  'put': ['info', 'Put on'],
  'refused': ['critical', 'Refused by'],
  'duplicate': ['warning', 'Stopped as a duplicate for'],
  'committed': ['info', 'Committed on'],
  'discarded': ['warning', 'Discarded uncommitted from'],
  'streamed': ['info', 'Streamed to'],
  'skipped': ['warning', 'Copy skipped for'],
  'published': ['info', 'Published to'],
  'copied': ['info', 'Copied to'],
  'retained': ['info', 'Retained on'],
  'unretained': ['idle', 'No longer retained on'],
  'delivered': ['info', 'Delivered from'],
  'got': ['good', 'Got from'],
  'backed-out': ['warning', 'Backed out to'],
  'released': ['idle', 'Released to'],
  'taken': ['idle', 'Taken from'],
  'moved': ['info', 'Moved to'],
  'dead-lettered': ['critical', 'Dead-lettered to'],
  'stuck': ['critical', 'Stuck on'],
  'sent': ['good', 'Sent from'],
  'received': ['info', 'Received on'],
  'expired': ['warning', 'Expired on'],
  'cleared': ['warning', 'Cleared from'],
  'dropped': ['warning', 'Dropped from'],
  'raised': ['info', 'Raised on'],
  'queued': ['info', 'Waiting on'],
  'held': ['info', 'Held by a consumer of'],
  'uncommitted': ['info', 'Uncommitted on'],
};
// After these steps the message is on the queue, unless it is uncommitted.
const ARRIVALS = ['put', 'committed', 'streamed', 'copied', 'moved', 'dead-lettered', 'received', 'raised', 'backed-out', 'released'];

export function trace({params, signal}) {
  const [way] = WAYS.find(([name]) => params[name]) ?? WAYS[0];
  const sought = params[way];
  const results = h('div.stack');
  const load = () => get('/audit/trace', {[way]: sought, from: params.from}, signal).catch((error) => {
    if (error.reason !== NO_MESSAGE) throw error;
    return {lines: [], cause: error.message};
  });

  if (sought) once(results, {waiting: 'Replaying the log…', load, draw});
  else results.append(h('section.card', empty('Where is my message?', 'Name it, and see each step of its life and where its copies are now. It need not be on a queue any more.')));

  return [
    heading('Trace a message'),
    h('section.card', searchForm('trace', (values) => ({[values.way]: values.sought.trim(), from: moment(values.from)}),
      field('Find by', choice('way', WAYS, way)),
      h('label.field.grow', h('span', 'Value'), input('sought', {value: sought, required: true, 'data-focus': !sought})),
      field('From', momentInput('from', params.from, {placeholder: 'The start'})),
      h('button.primary', 'Trace'))),
    results,
  ];
}

function draw({lines, truncated, cause, warnings: texts}) {
  if (lines.length === 0) return h('section.card', empty('No such message in the history', cause));
  const steps = lines.filter((line) => line.type === 'step');
  const states = lines.filter((line) => line.type === 'now');
  const several = new Set(steps.map((line) => line.msg_id)).size > 1;
  const rests = restingSteps(steps);
  return [
    warnings(texts),
    truncated && notice('warning', 'The trace is cut short. Name the message more exactly, or give a later start.'),
    lines.filter((line) => line.type === 'note').map((line) => notice('info', line.note)),
    states.length > 0 && card('Where it is now', null, table([
      {title: 'State', cell: (line) => [status(...wording(line)), ' ', place(line)]},
      {title: 'Queue manager', cell: (line) => line.qmgr},
      {title: 'MsgId', style: 'minor', cell: (line) => h('code', line.msg_id)},
      {title: h('span.unseen', 'Open'), cell: ({kind, qmgr, queue, msg_id: id}) => kind === 'queued' && h('a', {href: href('message', {qmgr, queue, id})}, 'Open')},
    ], states)),
    card('Timeline', h('span.muted', `Times are in ${format.timeZone()}`), h('ol.timeline', steps.map((line, i) => step(line, steps[i - 1], several, rests.has(line))))),
  ];
}

// restingSteps returns the steps whose log entry left the message where a browse can see it.
function restingSteps(steps) {
  const lastOfEntry = new Map(steps.map((line) => [`${line.index} ${line.qmgr} ${line.queue} ${line.msg_id}`, line]));
  return new Set([...lastOfEntry.values()].filter(({kind, queue, uow}) => queue && ARRIVALS.includes(kind) && (!uow || kind === 'committed')));
}

function wording({kind}) {
  return KINDS[kind] ?? ['idle', kind];
}

function place({queue, qmgr, topic}) {
  return queue ? queueLink(queue, qmgr) : h('code', topic);
}

function step(line, previous, several, rests) {
  const [tone, words] = wording(line);
  const {index, qmgr, queue, msg_id: id} = line;
  const details = [
    line.from && `from ${line.from}`,
    line.subscription && `for subscription ${line.subscription}`,
    line.channel && `over ${line.channel}`,
    [line.user, line.application && `(${line.application})`].filter(Boolean).join(' '),
    line.uow && 'in a unit of work',
    qmgr,
  ];
  return h('li',
    h('div.when', format.instant(line.time), h('div.muted', previous && since(previous, line))),
    icon(tone),
    h('div',
      h('b', words), ' ', place(line), ' ', several && id && shortID(id, href('trace', {msg_id: id})),
      line.reason && h('div', reasonOf(line), line.cause && `: ${line.cause}`),
      h('div.muted', details.filter(Boolean).join(' · '))),
    h('div.links',
      rests && h('a', {href: href('message', {qmgr, queue, id, when: index})}, 'Body'),
      line.origin && line.origin !== id && h('a', {href: href('trace', {msg_id: line.origin})}, 'Publication'),
      h('a', {href: href('past', {qmgr, when: index}), title: `After log entry ${index}`}, 'Queues then')));
}

function since(previous, line) {
  const ms = Date.parse(line.time) - Date.parse(previous.time);
  if (ms <= 0) return 'at once';
  return `+${ms < 1000 ? `${ms} ms` : format.duration(ms / 1000)}`;
}
