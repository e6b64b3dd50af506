// The cluster's overview, polled once for everything that shows it.

import {get, Unreachable} from './api.js';
import {poll} from './poll.js';

const events = new EventTarget();
const addresses = new Map(); // kept, since a node that is away may be listed without one
let overview;
let misses = 0;

export function latest() {
  return overview;
}

/** silence returns how many times in a row the node has not answered. */
export function silence() {
  return misses;
}

export function addressOf(node) {
  return addresses.get(node);
}

export async function load(signal) {
  try {
    overview = await get('/overview', {}, signal);
  } catch (error) {
    if (error instanceof Unreachable) misses++;
    throw error;
  }
  misses = 0;
  for (const node of overview.nodes) {
    if (node.client_address) addresses.set(node.name, node.client_address);
  }
}

export function startPolling() {
  poll({signal: new AbortController().signal, load, show: () => events.dispatchEvent(new Event('overview'))});
}

/** watch calls show with the overview, now and whenever it changes. */
export function watch(show, signal) {
  events.addEventListener('overview', () => show(overview), {signal});
  show(overview);
}
