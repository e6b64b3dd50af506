// rhea with its default settings.
'use strict';

const { deepStrictEqual: equal } = require('node:assert');
const { once } = require('node:events');
const rhea = require('rhea');
const { NAME, define, stored, connect, close, sender, receiver, next, bodies, send, run, tick } = require('./harness');

run({
  async 'send and receive'() {
    const queue = define('Q');
    const [producer, consumer] = [await connect(0), await connect(1)];
    const [output, input] = [await sender(producer, queue), await receiver(consumer, queue)];
    for (const body of ['text', Buffer.from([0, 1, 2]), { list: [1, 2.5, null] }]) {
      await send(output, { body });
      equal((await next(input)).message.body, body);
    }
    await tick();
    await close(consumer);
    equal(await stored(queue), []);
  },

  async 'more messages than the session and link windows hold'() {
    const queue = define('Q');
    const conn = await connect(2);
    const [output, input] = [await sender(conn, queue), await receiver(conn, queue)];
    const sent = Array.from({ length: 4500 }, (_, i) => `message ${i}`);
    for (const body of sent) {
      while (!output.sendable()) await once(output, 'settled');
      output.send({ body });
    }
    while (input.inbox.length < sent.length) await once(input, 'message');
    equal(bodies(input.inbox), sent);
  },

  async browse() {
    const queue = define('Q', '', ['a', 'b']);
    const conn = await connect(1);
    const browser = await receiver(conn, { source: { address: queue, distribution_mode: 'copy' } });
    equal(bodies([await next(browser), await next(browser)]), ['a', 'b']);
    await close(conn);
    equal(await stored(queue), [['a', 0], ['b', 0]]);
  },

  async selector() {
    const queue = define('Q');
    const conn = await connect(2);
    await send(await sender(conn, queue), ...['red', 'blue'].map((colour) => ({ body: colour, application_properties: { colour } })));
    const input = await receiver(conn, { source: { address: queue, filter: rhea.filter.selector("colour = 'blue'") } });
    equal((await next(input)).message.body, 'blue');
    await tick();
    await close(conn);
    equal(await stored(queue), [['red', 0]]);
  },

  async 'request and reply'() {
    const queue = define('Q');
    const [client, server] = [await connect(0), await connect(1)];
    const replies = await receiver(client, { source: { dynamic: true } });
    await send(await sender(client, queue), { body: 'ping', message_id: 'first', reply_to: replies.source.address });

    const { message: request } = await next(await receiver(server, queue));
    server.send({ to: request.reply_to, correlation_id: request.message_id, body: request.body.toUpperCase() });

    const { message: reply } = await next(replies);
    equal([reply.body, reply.correlation_id], ['PING', 'first']);
  },

  async 'resume a durable subscription'() {
    const address = `topic://${NAME}/news`;
    const subscribe = (conn) => receiver(conn, { name: 'audit', source: { address, durable: 2, expiry_policy: 'never' } });
    const first = await connect(0, { container_id: NAME });
    await subscribe(first);
    await close(first);

    await send(await sender(await connect(1), address), 'while away');

    equal((await next(await subscribe(await connect(2, { container_id: NAME })))).message.body, 'while away');
  },
});
