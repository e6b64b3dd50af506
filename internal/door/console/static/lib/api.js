// Requests to the node that served the page.

import {query} from './router.js';

const OWN = '/raftmq/v1';
const IBM = '/ibmmq/rest/v3';

/** Refused is an answer of no. */
export class Refused extends Error {
  constructor(message, status, reason) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

/** Unreachable is no answer at all. */
export class Unreachable extends Error {}

let loggedOut = () => {};

export function whenLoggedOut(handler) {
  loggedOut = handler;
}

/** path`/qmgr/${name}` encodes each value as one segment. */
export function path(fixed, ...values) {
  return String.raw({raw: fixed}, ...values.map((value) => {
    // Browsers resolve these however they are encoded, and would ask for something else.
    if (['', '.', '..'].includes(value ?? '')) throw new Refused(`An address cannot hold the name '${value ?? ''}'. Use MQSC.`, 400);
    return encodeURIComponent(value);
  }));
}

async function request(method, url, {body, headers, signal} = {}) {
  let response, text;
  try {
    response = await fetch(url, {method, body, signal, headers: {'ibm-mq-rest-csrf-token': 'console', ...headers}});
    text = await response.text();
  } catch (error) {
    if (error.name === 'AbortError') throw error;
    const doubt = method === 'GET' ? '' : ' The request may or may not have taken effect.';
    throw new Unreachable(`The node at ${location.host} does not answer.${doubt}`);
  }
  const json = text && response.headers.get('Content-Type')?.includes('json') ? JSON.parse(text) : null;
  if (response.ok) return {json, headers: response.headers};
  if (response.status === 401) loggedOut();
  const problem = json?.error?.[0];
  throw new Refused(problem?.explanation ?? `HTTP ${response.status} ${response.statusText}`, response.status, problem?.reasonCode);
}

function asJSON(value) {
  return {body: JSON.stringify(value), headers: {'Content-Type': 'application/json'}};
}

export async function get(route, params, signal) {
  return (await request('GET', OWN + route + query(params), {signal})).json;
}

export async function post(route, value, signal) {
  return (await request('POST', OWN + route, {...asJSON(value), signal})).json;
}

/** session returns who is logged in, or null. */
export async function session() {
  try {
    const {json} = await request('GET', `${IBM}/login`);
    return json.user[0];
  } catch (error) {
    if (error.status === 401) return null;
    throw error;
  }
}

export function logIn(username, password) {
  return request('POST', `${IBM}/login`, asJSON({username, password}));
}

export function logOut() {
  return request('DELETE', `${IBM}/login`);
}

/** put returns the MsgId. With the same key it stores nothing again. */
export async function put(qmgr, queue, body, key) {
  const {headers} = await request('POST', IBM + path`/messaging/qmgr/${qmgr}/queue/${queue}/message`, {
    body,
    headers: {'Content-Type': 'text/plain;charset=utf-8', 'ibm-mq-md-persistence': 'persistent', 'Idempotency-Key': key},
  });
  return headers.get('ibm-mq-md-messageId').replace(/^ID:/, '');
}

/** quote makes any text one MQSC string, in its own case. */
export function quote(text) {
  return `'${text.replaceAll("'", "''")}'`;
}

/** mqsc runs a command, and throws if it is refused. */
export async function mqsc(qmgr, command, signal) {
  const result = await post(path`/qmgr/${qmgr}/mqsc`, {command}, signal);
  if (!result.ok) throw new Refused(`${result.reason} ${result.reason_name}: ${result.cause}`, 400, result.reason);
  return result;
}
