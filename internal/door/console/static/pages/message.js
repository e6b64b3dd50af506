import {moveMessages} from '../lib/actions.js';
import {h} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {browse, reasonOf} from '../lib/messages.js';
import {go, href} from '../lib/router.js';
import {table} from '../lib/table.js';
import {card, empty, facts, heading, notice, once, queueLink, warnings} from '../lib/widgets.js';

const BODY_BYTES = 256 * 1024;
const HEX_BYTES = 16 * 1024;
// An application may give many messages one MsgId.
const MOST_WITH_ONE_ID = 10;

const PROPERTIES = [
  {title: 'Name', style: 'wrap', cell: (p) => p.name},
  {title: 'Type', cell: (p) => h('span.muted', p.type)},
  {title: 'Value', style: 'wrap', cell: (p) => h('code', p.value)},
];

export function message({params: {queue, id, when}, qmgr, signal}) {
  const back = when ? href('past', {when, queue}) : href('queue', {name: queue});
  const top = (...actions) => heading('Message', h('code', id), actions, h('a.button', {href: href('trace', {msg_id: id})}, 'Trace'));
  const body = h('div.stack');

  function draw({messages, next, time, index, warnings: texts}) {
    if (messages.length === 0) {
      return [top(), h('section.card', empty(`It ${when ? 'was' : 'is'} not on ${queue}`, 'It may be uncommitted, held by a consumer, or gone. Its trace says which.'))];
    }
    const alone = messages.length === 1;
    const move = (label, how) => h('button', {onclick: () => moveMessages(qmgr, queue, {...how, id}, () => go('trace', {msg_id: id}))}, label);
    return [
      top(!when && alone && [messages[0].dead_letter && move('Move back', {back: true}), move('Move', {})]),
      when && notice('info', `As it was at ${format.instant(time)}, log entry ${index}.`),
      !alone && notice('info', `${next ? 'At least ' : ''}${messages.length} messages on ${queue} have this MsgId.`),
      warnings(texts),
      messages.map(describe),
    ];
  }

  once(body, {load: () => browse({qmgr, queue, when}, {msg_id: id, limit: MOST_WITH_ONE_ID, body_bytes: BODY_BYTES}, signal), draw});
  return [
    h('nav.crumbs', {'aria-label': 'Breadcrumbs'},
      when ? h('a', {href: href('past', {when})}, 'Past queues') : h('a', {href: href('queues')}, 'Queues'), h('a', {href: back}, queue)),
    body,
  ];
}

function describe(m) {
  const dead = m.dead_letter;
  const id = (hex) => /[^0]/.test(hex ?? '') && h('code', hex);
  return [
    dead && notice('warning', h('b', `Dead letter: ${reasonOf(dead)}. `), 'It was bound for ', queueLink(dead.queue, dead.qmgr),
      ` on ${dead.qmgr}, and was set aside at ${format.time(dead.time)}.`),
    bodyCard(m),
    h('div.halves',
      card('Descriptor', null, facts([
        ['Put', format.instant(m.put_time)],
        ['User', m.user],
        ['Application', m.application],
        ['CorrelId', id(m.correl_id)],
        ['Priority', m.priority],
        ['Persistent', m.persistent ? 'yes' : 'no'],
        ['Expires', m.expires ? format.time(m.expires) : 'never'],
        ['Backouts', m.backout_count],
        ['Format', m.format],
        ['Reply to', m.reply_to && `${m.reply_to} ${m.reply_to_qmgr && `at ${m.reply_to_qmgr}`}`],
        ['Topic', m.topic && `${m.topic}${m.retained ? ' (retained)' : ''}`],
        ['Bound for', m.transmission && `${m.transmission.queue} at ${m.transmission.qmgr}`],
      ]), h('details.more', h('summary', 'Other fields'),
        facts(Object.entries(m.descriptor).map(([name, value]) => [name.replaceAll('_', ' '), value])))),
      card('Properties', null, m.typed_properties.length > 0 ? table(PROPERTIES, m.typed_properties) : h('p.padded.muted', 'It has none.'))),
  ];
}

function bodyCard(m) {
  const bytes = m.body == null ? Uint8Array.from(atob(m.body_base64 ?? ''), (c) => c.charCodeAt(0)) : new TextEncoder().encode(m.body);
  const text = h('pre.body', {tabindex: 0});
  const size = h('span.muted');
  const views = [m.body != null && ['Text', m.body, bytes.length], ['Hex', hexDump(bytes.subarray(0, HEX_BYTES)), Math.min(bytes.length, HEX_BYTES)]].filter(Boolean);
  const buttons = views.map(([label, content, shown]) => h('button.small', {
    onclick({target}) {
      for (const button of buttons) button.setAttribute('aria-pressed', button === target);
      text.textContent = content;
      size.textContent = shown < m.length ? `The first ${format.bytes(shown)} of ${format.bytes(m.length)}` : format.bytes(m.length);
    },
  }, label));
  buttons[0].click();
  return card('Body', h('div.actions', size, buttons), m.length > 0 ? text : h('p.padded.muted', 'It is empty.'));
}

function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const hex = row.map((byte) => byte.toString(16).padStart(2, '0')).join(' ');
    const text = row.map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : '.')).join('');
    lines.push(`${at.toString(16).padStart(8, '0')}  ${hex.padEnd(47)}  ${text}`);
  }
  return lines.join('\n');
}
