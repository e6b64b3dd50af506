// rhea holds a delivery on the node that the argument names, which the test then kills.
'use strict';

const { deepStrictEqual: equal } = require('node:assert');
const { once } = require('node:events');
const { SERVERS, define, stored, connect, close, sender, receiver, next, send, tick } = require('./harness');

async function main(node) {
  const [orders, invoices] = [define('ORDERS', '', ['tea']), define('INVOICES')];
  const conn = await connect(node, { connection_details: () => SERVERS[node++ % SERVERS.length] });
  const [input, output] = [await receiver(conn, { source: orders, autoaccept: false }), await sender(conn, invoices)];
  await send(output, 'before');
  await next(input);
  console.log('ready');
  await once(process.stdin.resume(), 'end');

  const { message, delivery } = await next(input);
  equal([message.body, message.delivery_count], ['tea', 1]);
  await send(output, 'after');
  delivery.accept();
  await tick();
  await close(conn);
  equal([await stored(orders), await stored(invoices)], [[], [['before', 0], ['after', 0]]]);
  console.log('passed');
}

main(Number(process.argv[2]));
