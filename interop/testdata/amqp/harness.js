// Promises around rhea's events, and the command line for what AMQP cannot see.
'use strict';

const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const { setTimeout: sleep, setImmediate: tick } = require('node:timers/promises');
const rhea = require('rhea');

const NAME = process.env.NAME;
const SERVERS = process.env.RAFTMQ_SERVER.split(',').map((address) => {
  const [host, port] = address.split(':');
  return { host, port };
});

const raftmq = (args, input = '') => execFileSync('raftmq', args, { input, encoding: 'utf8' });
const mqsc = (command) => raftmq(['mqsc'], command);

function define(suffix, attributes = '', bodies = []) {
  const queue = `${NAME}.${suffix}`;
  mqsc(`DEFINE QLOCAL(${queue}) ${attributes}`);
  if (bodies.length) raftmq(['put', queue], bodies.join('\n'));
  return queue;
}

// stored returns each body with its BackoutCount, once no consumer can hold any.
async function stored(queue) {
  while (!mqsc(`DISPLAY QSTATUS(${queue}) IPPROCS`).includes('IPPROCS(0)')) await sleep(20);
  const lines = raftmq(['browse', queue, '--json']).split('\n').filter(Boolean);
  return lines.map((line) => JSON.parse(line)).map((m) => [m.body, m.backout_count]);
}

const refusal = (error) => Object.assign(new Error(error?.description), { condition: error?.condition });

const dial = (node, options) => rhea.create_container().connect({ ...SERVERS[node], ...options });

async function connect(node, options) {
  const conn = dial(node, options);
  await once(conn, 'connection_open');
  return conn;
}

// close ends a connection or a link, and waits for the broker's answer.
async function close(endpoint) {
  endpoint.close();
  await once(endpoint, endpoint.prefix_event?.('close') ?? 'connection_close');
}

async function detach(link) {
  link.detach();
  await once(link, link.prefix_event('close'));
}

// attached throws the broker's error if it answers without the terminus.
async function attached(link, terminus) {
  const closed = once(link, link.prefix_event('close'));
  await once(link, link.prefix_event('open'));
  if (link[terminus]?.described) return link; // rhea wraps a null
  await closed;
  throw refusal(link.error);
}

const sender = (parent, options) => attached(parent.open_sender(options), 'target');

// receiver returns a link whose deliveries gather in its inbox.
function receiver(parent, options) {
  const link = parent.open_receiver(options);
  link.inbox = [];
  link.on('message', ({ message, delivery }) => link.inbox.push({ message, delivery }));
  return attached(link, 'source');
}

async function next(link) {
  while (!link.inbox.length) await once(link, 'message');
  return link.inbox.shift();
}

// drain returns the deliveries that the broker has for a link now, up to the credit.
async function drain(link, credit = 100) {
  link.add_credit(credit);
  link.drain_credit();
  await once(link, 'receiver_drained');
  link.drain = false;
  return link.inbox.splice(0);
}

const bodies = (deliveries) => deliveries.map(({ message }) => message.body);

// send waits for each message to be accepted, and throws the error of one that is not.
async function send(link, ...messages) {
  for (const message of messages) {
    if (!link.sendable()) await once(link, 'sendable');
    const delivery = link.send(typeof message === 'string' ? { body: message } : message);
    while (!delivery.remote_settled) await once(link, 'settled');
    if (delivery.remote_state.constructor.composite_type !== 'accepted') throw refusal(delivery.remote_state.error);
  }
}

// run lists the cases, or runs the one that the argument names.
async function run(cases) {
  const name = process.argv[2];
  if (!name) return console.log(Object.keys(cases).join('\n'));
  await cases[name]();
  console.log('passed');
  process.exit();
}

module.exports = {
  NAME, SERVERS, define, stored, refusal, dial, connect, close, detach, sender, receiver, next, drain, bodies, send, run, tick,
};
