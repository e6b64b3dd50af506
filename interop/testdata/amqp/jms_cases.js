// The frames that Qpid JMS 2 sends, made with rhea. Its transactions are in
// proton_cases.py.
'use strict';

const { deepStrictEqual: equal, ok, rejects } = require('node:assert');
const { once } = require('node:events');
const rhea = require('rhea');
const h = require('./harness');

const { NAME, define, stored, close, detach, next, drain, bodies, send, tick } = h;
const { types } = rhea;
const TOPIC = `${NAME}/news`;
const SOLE = 'sole-connection-for-container';
// The values of x-opt-jms-dest and x-opt-jms-reply-to.
const KINDS = { queue: 0, topic: 1, 'temporary-queue': 2, 'temporary-topic': 3 };

let generated = 0;
const open = (clientID) => ({
  container_id: clientID ?? `ID:${NAME}:${++generated}`,
  username: 'anonymous', // makes rhea use SASL
  reconnect: false,
  max_frame_size: 1 << 20,
  idle_time_out: 30000,
  desired_capabilities: [SOLE, 'DELAYED_DELIVERY', 'ANONYMOUS-RELAY', 'SHARED-SUBS'],
  properties: { product: 'QpidJMS' },
});
const connect = (node, clientID) => h.connect(node, open(clientID));

function session(conn) {
  const begun = conn.create_session();
  begun.begin();
  return begun;
}

const producer = (conn, kind, address) => h.sender(session(conn), { target: { address, capabilities: [kind] } });
const relay = (conn) => h.sender(session(conn), { target: {} });

const addressed = (kind, to, fields) => ({ to, message_annotations: { 'x-opt-jms-dest': types.wrap_byte(KINDS[kind]) }, ...fields });

// consumer grants no credit and accepts nothing by itself.
const consumer = (conn, kind, address, { source, ...link } = {}) => h.receiver(session(conn), {
  credit_window: 0,
  autoaccept: false,
  source: {
    address,
    capabilities: [kind],
    durable: 0,
    expiry_policy: 'link-detach',
    outcomes: ['amqp:accepted:list', 'amqp:rejected:list', 'amqp:released:list', 'amqp:modified:list'],
    default_outcome: rhea.message.modified({ delivery_failed: true }).described(),
    ...source,
  },
  ...link,
});

const browser = (conn, queue, source) => consumer(conn, 'queue', queue, { snd_settle_mode: 1, source: { distribution_mode: 'copy', ...source } });

const DURABLE = { durable: 2, expiry_policy: 'never', distribution_mode: 'copy' };
const subscriber = (conn, name, source, ...capabilities) =>
  consumer(conn, 'topic', TOPIC, { name, source: { capabilities: ['topic', ...capabilities], ...source } });

async function unsubscribe(conn, name, desired_capabilities) {
  const link = await h.receiver(session(conn), { name, credit_window: 0, desired_capabilities });
  equal(link.source.address, TOPIC);
  await close(link);
  if (link.error) throw h.refusal(link.error);
}

const temporary = (conn, kind) => h.sender(session(conn), {
  name: `qpid-jms:temp-creator:${NAME}:${++generated}`,
  target: {
    dynamic: true,
    durable: 0,
    expiry_policy: 'link-detach',
    dynamic_node_properties: { 'lifetime-policy': types.wrap_described([], 0x2b) },
    capabilities: [kind],
  },
});

// take accepts what there is, and returns the bodies.
async function take(link, credit) {
  const deliveries = await drain(link, credit);
  deliveries.forEach(({ delivery }) => delivery.accept());
  await tick();
  return bodies(deliveries);
}

async function receive(link) {
  link.add_credit(1);
  return next(link);
}

const publish = async (...messages) => send(await producer(await connect(0), 'topic', TOPIC), ...messages);
const list = (multiple) => [multiple ?? []].flat();

// sharing checks that links share one subscription, by giving each one message.
async function sharing(...links) {
  const sent = links.map((_, i) => `shared ${i}`);
  await publish(...sent);
  for (const [i, link] of links.entries()) equal(await take(link, 1), [sent[i]]);
}

h.run({
  async 'open offers what is implemented'() {
    const offered = list((await connect(0)).offered_capabilities);
    equal(offered.toSorted(), ['ANONYMOUS-RELAY', 'SHARED-SUBS', SOLE]);
  },

  async 'a client id is refused on another node while it is in use'() {
    const first = await connect(0, NAME);
    const second = h.dial(1, open(NAME));
    await once(second, 'connection_close');
    equal(second.properties['amqp:connection-establishment-failed'], true);
    equal([second.error.condition, second.error.info['invalid-field']], ['amqp:invalid-field', 'container-id']);

    const queue = define('Q');
    await send(await producer(first, 'queue', queue), 'the first goes on');
    await close(first);
    await send(await producer(await connect(2, NAME), 'queue', queue), 'and frees the id');
  },

  async 'capabilities tell a queue from a topic of the same name'() {
    const name = define('Q');
    const conn = await connect(1);
    const [fromQueue, fromTopic] = [await consumer(conn, 'queue', name), await consumer(conn, 'topic', name)];
    const [toQueue, toTopic] = [await producer(conn, 'queue', name), await producer(conn, 'topic', name)];
    await send(toQueue, 'queued');
    await send(toTopic, 'published');
    equal([await take(fromQueue), await take(fromTopic)], [['queued'], ['published']]);
    await rejects(producer(conn, 'queue', `${NAME}.NONE`), { condition: 'amqp:not-found' });
    await rejects(consumer(conn, 'queue', `${NAME}.NONE`), { condition: 'amqp:not-found' });
  },

  async 'the anonymous relay routes by annotation'() {
    const name = define('Q');
    const conn = await connect(2);
    const [fromQueue, fromTopic] = [await consumer(conn, 'queue', name), await consumer(conn, 'topic', name)];
    const anywhere = await relay(conn);
    await rejects(send(anywhere, addressed('queue', `${NAME}.NONE`, { body: 'lost' })), { condition: 'amqp:not-found' });
    await send(anywhere, addressed('queue', name, { body: 'queued' }), addressed('topic', name, { body: 'published' }));
    equal([await take(fromQueue), await take(fromTopic)], [['queued'], ['published']]);
  },

  async 'a temporary queue lives as long as the sender link that made it'() {
    const [owner, other] = [await connect(0), await connect(1)];
    const maker = await temporary(owner, 'temporary-queue');
    const { address } = maker.target;
    await send(await producer(other, 'temporary-queue', address), 'by link');
    await send(await relay(other), addressed('temporary-queue', address, { body: 'by relay' }));
    for (const body of ['by link', 'by relay']) {
      const input = await consumer(owner, 'temporary-queue', address);
      equal(await take(input, 1), [body]);
      await close(input);
    }
    await close(maker);
    await rejects(producer(other, 'temporary-queue', address), { condition: /^amqp:(not-found|resource-deleted)$/ });
  },

  async 'a temporary topic gives each consumer a copy'() {
    const [owner, other] = [await connect(1), await connect(2)];
    const [{ address }, another] = [(await temporary(owner, 'temporary-topic')).target, (await temporary(owner, 'temporary-topic')).target];
    const inputs = [];
    for (const topic of [address, address, another.address]) inputs.push(await consumer(owner, 'temporary-topic', topic));
    await send(await producer(other, 'temporary-topic', address), 'by link');
    await send(await relay(other), addressed('temporary-topic', address, { body: 'by relay' }));
    equal(await Promise.all(inputs.map((input) => take(input))), [['by link', 'by relay'], ['by link', 'by relay'], []]);
  },

  async 'a browse is settled, and ends with a drain'() {
    const queue = define('Q', '', ['a', 'b', 'c']);
    const conn = await connect(2);
    const link = await browser(conn, queue);
    equal(link.source.distribution_mode, 'copy');
    const first = await drain(link, 2);
    equal(first.map(({ message, delivery }) => [message.body, delivery.remote_settled]), [['a', true], ['b', true]]);
    equal(bodies(await drain(link)), ['c']);
    equal(await drain(link), []);
    await close(link);
    equal(await stored(queue), [['a', 0], ['b', 0], ['c', 0]]);
  },

  async 'a drain uses up the credit'() {
    const queue = define('Q');
    const conn = await connect(0);
    const [input, output] = [await consumer(conn, 'queue', queue), await producer(conn, 'queue', queue)];
    equal([await take(input, 1000), input.credit, input.delivery_count], [[], 0, 1000]);
    await send(output, 'a', 'b', 'c');
    // A stopped consumer holds nothing back from the others.
    equal(await take(await consumer(conn, 'queue', queue), 1), ['a']);
    equal([await take(input, 1), input.delivery_count], [['b'], 1001]);
    equal([await take(input, 5), input.delivery_count], [['c'], 1006]);
  },

  async 'a plain subscription has only what is published while it is attached'() {
    const conn = await connect(1);
    await publish('before');
    const links = [await subscriber(conn), await subscriber(conn)];
    await publish('during');
    for (const link of links) equal(await take(link), ['during']);
    await close(links[0]);
    await publish('after');
    equal(await take(await subscriber(conn)), []);
  },

  async 'no-local leaves out what the same client id publishes'() {
    const conn = await connect(1, NAME);
    const link = await subscriber(conn, undefined, { filter: { 'no-local': types.wrap_described('NoLocalFilter{}', 0x468C00000003) } });
    await send(await producer(conn, 'topic', TOPIC), 'own');
    await publish('foreign');
    equal(await take(link), ['foreign']);
  },

  async 'a durable subscription belongs to its client id'() {
    const [ann, bob] = [await connect(0, `${NAME}-ann`), await connect(1, `${NAME}-bob`)];
    await detach(await subscriber(ann, 'S', DURABLE));
    await publish('one');
    await detach(await subscriber(bob, 'S', DURABLE));
    await publish('two');
    const resumed = await subscriber(ann, 'S', DURABLE);
    equal([await take(resumed), await take(await subscriber(bob, 'S', DURABLE))], [['one', 'two'], ['two']]);

    await publish('deleted with it');
    await close(resumed);
    equal(await take(await subscriber(ann, 'S', DURABLE)), []);
  },

  async 'an unshared durable subscription has one consumer'() {
    const twin = (node) => h.connect(node, { container_id: NAME });
    await subscriber(await twin(0), 'S', DURABLE);
    await rejects(subscriber(await twin(1), 'S', DURABLE), { condition: 'amqp:resource-locked' });
  },

  async 'a durable subscription with another selector starts afresh'() {
    const conn = await connect(2, NAME);
    const selecting = (selector) => subscriber(conn, 'S', { ...DURABLE, filter: rhea.filter.selector(selector) });
    const numbered = (n) => ({ body: `number ${n}`, application_properties: { n } });
    await detach(await selecting('n = 1'));
    await publish(numbered(1), numbered(2));
    const changed = await selecting('n = 2');
    await publish(numbered(1), numbered(2));
    equal(await take(changed), ['number 2']);
  },

  async 'a shared durable subscription with a client id'() {
    const conn = await connect(0, NAME);
    const stranger = await subscriber(await connect(1, `${NAME}-other`), 'S', DURABLE, 'shared');
    const links = [await subscriber(conn, 'S', DURABLE, 'shared'), await subscriber(conn, 'S|2', DURABLE, 'shared')];
    await sharing(...links);
    equal(await take(stranger), ['shared 0', 'shared 1']);
    for (const link of links) await detach(link);
    await publish('kept');
    equal(await take(await subscriber(conn, 'S', DURABLE, 'shared')), ['kept']);
  },

  async 'a shared durable subscription without one'() {
    const join = (conn, suffix) => subscriber(conn, `${NAME}|${suffix}`, DURABLE, 'shared', 'global');
    const conns = [await connect(1), await connect(2)];
    await sharing(await join(conns[0], 'global'), await join(conns[0], 'global2'), await join(conns[1], 'global'));
    for (const conn of conns) await close(conn);
    await publish('kept');
    equal(await take(await join(await connect(0), 'global')), ['kept']);
  },

  async 'a shared volatile subscription with a client id'() {
    const conn = await connect(2, NAME);
    const stranger = await subscriber(await connect(0, `${NAME}-other`), 'S|volatile1', {}, 'shared');
    // JMS lets a durable and a volatile subscription have one name.
    const durable = await subscriber(conn, 'S', DURABLE, 'shared');
    const links = [await subscriber(conn, 'S|volatile1', {}, 'shared'), await subscriber(conn, 'S|volatile2', {}, 'shared')];
    await sharing(...links);
    for (const apart of [stranger, durable]) equal(await take(apart), ['shared 0', 'shared 1']);
    await publish('outlasts the first');
    await close(links[0]);
    equal(await take(links[1]), ['outlasts the first']);
    await publish('goes with the last');
    await close(links[1]);
    equal(await take(await subscriber(conn, 'S|volatile1', {}, 'shared')), []);
  },

  async 'a shared volatile subscription without one'() {
    const join = async (node) => subscriber(await connect(node), `${NAME}|global-volatile1`, {}, 'shared', 'global');
    await sharing(await join(0), await join(1), await join(2));
  },

  async 'unsubscribe by a null source'() {
    const conn = await connect(1, NAME);
    await rejects(unsubscribe(conn, 'S'), { condition: 'amqp:not-found' });
    await detach(await subscriber(conn, 'S', DURABLE));
    await publish('deleted with it');
    await rejects(unsubscribe(await connect(2, `${NAME}-other`), 'S'), { condition: 'amqp:not-found' });
    await unsubscribe(conn, 'S');
    await rejects(unsubscribe(conn, 'S'), { condition: 'amqp:not-found' });
    equal(await take(await subscriber(conn, 'S', DURABLE)), []);
  },

  async 'unsubscribe without a client id, but not under a consumer'() {
    const name = `${NAME}|global`;
    const link = await subscriber(await connect(0), name, DURABLE, 'shared', 'global');
    const other = await connect(1);
    await publish('still there');
    await rejects(unsubscribe(other, name, ['shared', 'global']), { condition: 'amqp:resource-locked' });
    equal(await take(link), ['still there']);
    await detach(link);
    await unsubscribe(other, name, ['shared', 'global']);
    await rejects(unsubscribe(other, name, ['shared', 'global']), { condition: 'amqp:not-found' });
  },

  async 'released is not counted, and modified is counted up to BOTHRESH'() {
    const backout = define('BACKOUT');
    const queue = define('Q', `BOTHRESH(2) BOQNAME(${backout})`, ['poison', 'good']);
    const input = await consumer(await connect(2), 'queue', queue);
    const seen = [];
    for (const settle of [(d) => d.release(), (d) => d.modified({}), (d) => d.modified({ delivery_failed: true }),
      (d) => d.modified({ delivery_failed: true }), (d) => d.accept()]) {
      const { message, delivery } = await receive(input);
      seen.push([message.body, message.delivery_count ?? 0]);
      settle(delivery);
      await tick();
    }
    equal(seen, [['poison', 0], ['poison', 0], ['poison', 0], ['poison', 1], ['good', 0]]);
    await close(input);
    equal([await stored(queue), (await stored(backout)).map(([body]) => body)], [[], ['poison']]);
  },

  async 'rejected goes to BOQNAME'() {
    const backout = define('BACKOUT');
    const queue = define('Q', `BOTHRESH(5) BOQNAME(${backout})`, ['invalid', 'good']);
    const input = await consumer(await connect(0), 'queue', queue);
    (await receive(input)).delivery.reject({ condition: 'amqp:decode-error' });
    await tick();
    equal(await take(input), ['good']);
    await close(input);
    equal([await stored(queue), (await stored(backout)).map(([body]) => body)], [[], ['invalid']]);
  },

  async 'undeliverable-here bars that link alone'() {
    const queue = define('Q', '', ['not for me', 'mine']);
    const conn = await connect(1);
    const input = await consumer(conn, 'queue', queue);
    (await receive(input)).delivery.modified({ delivery_failed: true, undeliverable_here: true });
    await tick();
    equal(await take(input), ['mine']);
    const { message } = await receive(await consumer(conn, 'queue', queue));
    equal([message.body, message.delivery_count], ['not for me', 1]);
  },

  async 'what is unsettled when a link closes has failed'() {
    const queue = define('Q', '', ['seen', 'never sent']);
    const input = await consumer(await connect(2), 'queue', queue);
    await receive(input);
    await close(input);
    equal(await stored(queue), [['seen', 1], ['never sent', 0]]);
  },

  async 'each type of message keeps its annotations'() {
    const queue = define('Q');
    const conn = await connect(0);
    const [input, output] = [await consumer(conn, 'queue', queue), await producer(conn, 'queue', queue)];
    const data = rhea.message.data_section(Buffer.from([0xac, 0xed]));
    for (const [type, body] of [null, data, { key: 'value' }, data, rhea.message.sequence_section([1, 'two']), 'text'].entries()) {
      const sent = addressed('queue', queue, { body, durable: true, message_id: `ID:${NAME}:1:1:1-${type}`, reply_to: TOPIC });
      sent.message_annotations['x-opt-jms-msg-type'] = types.wrap_byte(type);
      sent.message_annotations['x-opt-jms-reply-to'] = types.wrap_byte(KINDS.topic);
      await send(output, sent);
      const { message } = await receive(input);
      equal({ ...message.message_annotations }, { 'x-opt-jms-dest': 0, 'x-opt-jms-msg-type': type, 'x-opt-jms-reply-to': 1 });
      equal([message.body, message.durable, message.message_id, message.reply_to, message.to], [body, true, sent.message_id, TOPIC, queue]);
    }
  },

  async 'selectors know the JMS names'() {
    const queue = define('Q');
    const conn = await connect(1);
    const [created, expires] = [new Date(1700000000000), new Date(4102444800000)];
    const uuid = '0f8fad5b-d9cb-469f-a165-70867728950e';
    const long = 'a correlation id that is longer than a CorrelId';
    const selected = {
      "JMSType = 'invoice'": { subject: 'invoice' },
      'JMSPriority = 7': { priority: 7 },
      "JMSDeliveryMode = 'PERSISTENT'": { durable: true },
      [`JMSTimestamp = ${created.getTime()}`]: { creation_time: created },
      [`JMSExpiration = ${expires.getTime()}`]: { absolute_expiry_time: expires },
      "JMSXGroupID = 'group'": { group_id: 'group' },
      "JMSMessageID = 'ID:client:1:1:1-1'": { message_id: 'ID:client:1:1:1-1' },
      "JMSCorrelationID = 'short'": { correlation_id: 'short' },
      [`JMSCorrelationID = '${long}'`]: { correlation_id: long },
      "JMSCorrelationID = 'ID:AMQP_BINARY:00FF'": { correlation_id: types.wrap_binary(Buffer.from([0, 255])) },
      "JMSCorrelationID = 'ID:AMQP_ULONG:42'": { correlation_id: types.wrap_ulong(42) },
      [`JMSCorrelationID = 'ID:AMQP_UUID:${uuid}'`]: { correlation_id: types.wrap_uuid(rhea.string_to_uuid(uuid)) },
    };
    await send(await producer(conn, 'queue', queue),
      { body: 'almost', correlation_id: `${long}, and differs late` },
      ...Object.entries(selected).map(([body, fields]) => ({ body, ...fields })));
    const selecting = (selector) => browser(conn, queue, { filter: rhea.filter.selector(selector) });
    for (const selector of Object.keys(selected)) {
      const link = await selecting(selector);
      ok(link.source.filter['jms-selector'], 'the filter is echoed');
      equal(bodies(await drain(link)), [selector]);
    }
    // JMS does not allow the second.
    for (const bad of ['colour =', 'JMSRedelivered = TRUE']) await rejects(selecting(bad), { condition: 'amqp:invalid-field', message: /2459/ });
  },
});
