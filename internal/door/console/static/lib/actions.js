// The dialogs that change a queue. Each calls done when it has.

import {get, mqsc, path, post, put, quote} from './api.js';
import {ask, toast} from './dialog.js';
import {h} from './dom.js';
import * as format from './format.js';
import {href} from './router.js';
import {choice, field, input} from './widgets.js';

const NAME = {pattern: '[A-Za-z0-9._%\\/]+', maxlength: 48, title: 'Up to 48 of A-Z a-z 0-9 . / _ %'};
const DEPTH = {type: 'number', min: 0, max: 999999999};
const LISTING_TRIES = 25;
const LISTING_PAUSE_MS = 200;

export function defineQueue(qmgr, done) {
  ask({
    title: `Define a local queue on ${qmgr}`,
    verb: 'Define',
    body: [
      field('Name', input('name', {...NAME, required: true}), 'Kept in the case that you type.'),
      field('Description', input('description', {maxlength: 64})),
      field('MAXDEPTH', input('maxDepth', {...DEPTH, placeholder: 'The default'})),
      field('Stream a copy of each message to', input('stream', {...NAME, placeholder: 'No queue'})),
      field('When the copy cannot be put', choice('quality', [['BESTEF', 'Skip the copy (BESTEF)'], ['MUSTDUP', 'Refuse the put (MUSTDUP)']])),
    ],
    async act({name, description, maxDepth, stream, quality}) {
      await mqsc(qmgr, [
        `DEFINE QLOCAL(${quote(name)})`,
        description && `DESCR(${quote(description)})`,
        maxDepth && `MAXDEPTH(${Number(maxDepth)})`,
        stream && `STREAMQ(${quote(stream)}) STRMQOS(${quality})`,
      ].filter(Boolean).join(' '));
      toast(`Defined ${name}.`);
      await listed(qmgr, name);
      done(name);
    },
  });
}

// The live figures are a sample, which for a moment lacks a new queue.
async function listed(qmgr, name) {
  for (let tries = 0; tries < LISTING_TRIES; tries++) {
    const page = await get(path`/qmgr/${qmgr}/queues`, {search: name, system: true, limit: 500}).catch(() => null);
    if (!page || page.items.some((queue) => queue.name === name)) return;
    await new Promise((resolve) => setTimeout(resolve, LISTING_PAUSE_MS));
  }
}

export function putMessage(qmgr, queue, done) {
  // Sending the same text again, after an answer was lost, must not store it twice.
  const keys = new Map();
  ask({
    title: `Put a message on ${queue}`,
    verb: 'Put',
    body: field('Text', h('textarea', {name: 'body', rows: 7, spellcheck: 'false'}), 'A real, persistent message: applications will get it like any other.'),
    async act({body}) {
      if (!keys.has(body)) keys.set(body, crypto.getRandomValues(new Uint32Array(4)).join('-'));
      const id = await put(qmgr, queue, body, keys.get(body));
      toast(`Put on ${queue}. `, h('a', {href: href('trace', {msg_id: id})}, 'Trace it'));
      done();
    },
  });
}

/** moveMessages moves those with the MsgId id, or else any: back, or to a queue that it asks for. */
export function moveMessages(qmgr, queue, {back, id}, done) {
  const which = id ? 'this message' : 'messages';
  ask({
    title: back ? `Move ${which} back from ${queue}` : `Move ${which} from ${queue}`,
    verb: back ? 'Move back' : 'Move',
    dangerous: true,
    body: [
      h('p', back && 'Each goes to the queue in its dead-letter header, so mend the cause first. ',
        'A moved message keeps its ids and expiry, and its backout count starts again.'),
      !back && field('To queue', input('to', {...NAME, required: true, autofocus: true})),
      !id && [
        field('Only those that match', input('selector', {placeholder: 'Any message'}), "A selector, such as region = 'EU'."),
        field('At most', input('limit', {type: 'number', min: 1, placeholder: 'All of them'})),
      ],
    ],
    async act({to, selector, limit}) {
      const {moved} = await post(path`/qmgr/${qmgr}/queue/${queue}/move`, {
        back, to, msg_id: id, selector: selector || undefined, limit: Number(limit) || undefined,
      });
      toast(`Moved ${format.plural(moved, 'message')}${back ? ' back' : ` to ${to}`}.`);
      done();
    },
  });
}

export function changeMaxDepth(qmgr, queue, done) {
  ask({
    title: `Change MAXDEPTH of ${queue.name}`,
    verb: 'Change',
    body: field('MAXDEPTH', input('maxDepth', {...DEPTH, required: true, value: queue.max_depth}),
      `It holds ${format.plural(queue.depth, 'message')}. The new limit applies from the next put, and removes nothing.`),
    async act({maxDepth}) {
      await mqsc(qmgr, `ALTER QLOCAL(${quote(queue.name)}) MAXDEPTH(${Number(maxDepth)})`);
      toast(`${queue.name} now takes ${format.plural(Number(maxDepth), 'message')}.`);
      done();
    },
  });
}

export function clearQueue(qmgr, queue, done) {
  ask({
    title: `Clear ${queue.name} on ${qmgr}?`,
    verb: 'Clear the queue',
    dangerous: true,
    body: h('p', `This removes all its messages, ${format.count(queue.depth)} at present. While the history keeps them, `,
      h('code', 'raftmq audit requeue'), ' can put them back.'),
    async act() {
      await mqsc(qmgr, `CLEAR QLOCAL(${quote(queue.name)})`);
      toast(`Cleared ${queue.name}.`);
      done();
    },
  });
}
