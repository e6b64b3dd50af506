// Browsing a queue, now or at a past moment.

import {get, path} from './api.js';
import {h, patch} from './dom.js';
import * as format from './format.js';
import {href} from './router.js';
import {pager, table} from './table.js';
import {empty, failure, figure, input, loading, shortID, warnings} from './widgets.js';

const PAGE = 25;
const PREVIEW_BYTES = 160;

/** browse reads a page of messages: as they are, or with when, as they were. */
export function browse({qmgr, queue, when}, params, signal) {
  if (when) return get('/audit/messages', {when, qmgr, queue, ...params}, signal);
  return get(path`/qmgr/${qmgr}/queue/${queue}/messages`, params, signal);
}

export function reasonOf({reason, reason_name: name}) {
  return `${reason} ${name}`;
}

/**
 * messageList returns {element, reload}. It reads only when asked to, since each browse
 * is an entry in the log. seen is told of each page's messages.
 */
export function messageList(source, signal, seen = () => {}) {
  const body = h('div', loading());
  const selector = input('selector', {type: 'search', placeholder: "Selector, such as region = 'EU'", 'aria-label': 'Selector'});
  const address = (message) => href('message', {...source, id: message.msg_id});
  let latest;

  function columns(messages) {
    return [
      {title: 'MsgId', cell: (m) => shortID(m.msg_id, address(m))},
      {title: 'Put', style: 'tight', cell: (m) => format.time(m.put_time)},
      {title: 'Body', style: 'preview', cell: preview},
      messages.some((m) => m.dead_letter) && {
        title: 'Dead letter',
        style: 'tight',
        cell: ({dead_letter: header}) => header && [reasonOf(header), h('span.muted', ` for ${header.queue}`)],
      },
      {title: 'Size', style: 'number', cell: (m) => format.bytes(m.length)},
      {title: 'Priority', style: 'number', cell: (m) => figure(m.priority)},
      {title: 'Backouts', style: 'number', cell: (m) => figure(m.backout_count)},
    ].filter(Boolean);
  }

  // cursors has the start of each page up to the wanted one, which is the way back.
  async function load(cursors, filter) {
    const turn = latest = {};
    try {
      const page = await browse(source, {after: cursors.at(-1), selector: filter, limit: PAGE, body_bytes: PREVIEW_BYTES}, signal);
      if (turn !== latest) return;
      seen(page.messages);
      const read = source.when ? '' : `, read at ${format.clock(Date.now())}`;
      patch(body,
        warnings(page.warnings),
        page.messages.length > 0 ? table(columns(page.messages), page.messages) : nothing(page, cursors, filter),
        pager(`Page ${cursors.length + 1}${read}`, {
          Previous: cursors.length > 0 && (() => load(cursors.slice(0, -1), filter)),
          Next: page.next && (() => load([...cursors, page.next], filter)),
        }));
    } catch (error) {
      if (turn === latest) patch(body, failure(error));
    }
  }

  const reload = () => load([], selector.value.trim());
  function onsubmit(event) {
    event.preventDefault();
    reload();
  }

  reload();
  return {
    element: h('section.card', h('header', h('h2', 'Messages'), h('form.inline', {onsubmit}, selector, h('button', 'Browse'))), body),
    reload,
  };
}

function preview(message) {
  if (message.length === 0) return h('span.muted', 'empty');
  return message.body == null ? h('span.muted', 'binary') : h('code', message.body);
}

function nothing(page, cursors, filter) {
  if (page.next) return empty('None so far', 'Next looks further down the queue.');
  if (cursors.length > 0) return empty('No more messages');
  return empty(filter ? 'No message matches' : 'No messages', 'A browse does not show those that are uncommitted, or held by a consumer.');
}
