// Puts an order on a queue and gets it back, over AMQP with rhea.
'use strict';

const rhea = require('rhea');

const [server, queue] = process.argv.slice(2);
if (!queue) {
  console.error('usage: node orders.js HOST:PORT QUEUE');
  process.exit(1);
}
const { hostname, port } = new URL(`amqp://${server}`);
const conn = rhea.connect({ host: hostname, port, reconnect: false });

function fail(error) {
  console.error(error?.description ?? error?.message ?? 'the connection was lost');
  process.exit(1);
}
rhea.on('error', fail);
conn.on('disconnected', ({ error }) => fail(error));
conn.on('rejected', ({ delivery }) => fail(delivery.remote_state.error));

conn.open_sender(queue).once('sendable', ({ sender }) => {
  sender.send({ body: 'tea', durable: true, application_properties: { region: 'EU' } });
});

// The order is accepted once it is synced on a majority of the nodes.
conn.once('accepted', () => {
  conn.open_receiver({ source: queue, autoaccept: false, credit_window: 0 }).add_credit(1);
});

conn.on('message', ({ message, delivery }) => {
  console.log(`received an order for ${message.body} from ${message.application_properties.region}`);
  // Without this the message returns to the queue.
  delivery.accept();
  conn.close();
});
