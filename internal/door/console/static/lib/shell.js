// The frame around every page: the menu, the cluster's health, and notices.

import {logOut} from './api.js';
import * as cluster from './cluster.js';
import {toast} from './dialog.js';
import {h, patch} from './dom.js';
import {holdsWork, pageOn, survivor} from './failover.js';
import * as format from './format.js';
import {changes, staleness} from './poll.js';
import * as router from './router.js';
import {nextTheme} from './theme.js';
import {notice, status} from './widgets.js';

// One lost request is no reason to leave a node.
const MISSES_TO_MOVE = 2;

const element = (id) => document.getElementById(id);
let pages, user, arrival;
let selected = {};
let refuge = null; // a node that answers, while this one does not

export function start(allPages, loggedIn, arrived) {
  [pages, user, arrival] = [allPages, loggedIn, arrived];
  element('shell').hidden = false;
  element('skip').onclick = () => element('page').focus();
  element('theme').onclick = nextTheme;
  element('qmgr').onchange = (event) => router.go(selected.page, {qmgr: event.target.value});
  element('logout').hidden = user.authenticationMechanism !== 'form';
  element('logout').onclick = () => logOut().then(() => location.reload(), (error) => toast(error.message));
  changes.addEventListener('stale', draw);
  changes.addEventListener('stale', moveIfLost);
  cluster.watch(draw);
  cluster.startPolling();

  const {node, nodes} = cluster.latest();
  if (nodes.some(({name}) => name === arrival.lost)) toast(`${arrival.lost} stopped answering, so the console has moved to ${node}.`);
}

export function select(page, qmgr, title) {
  selected = {page, qmgr, title};
  draw();
  element('qmgr').value = qmgr;
}

async function moveIfLost() {
  refuge = cluster.silence() >= MISSES_TO_MOVE ? await survivor() : null;
  if (refuge && cluster.silence() > 0 && !holdsWork()) location.replace(pageOn(refuge, cluster.latest().node));
}

function draw() {
  const overview = cluster.latest();
  const stale = staleness();
  const needs = overview.attention_total;
  const tone = overview.attention[0]?.severity;
  document.title = `${needs > 0 ? `(${needs}) ` : ''}${selected.title} · raftmq`;
  document.body.classList.toggle('stale', Boolean(stale));

  const names = new Set([...overview.queue_managers.map(({name}) => name), selected.qmgr ?? []].flat());
  patch(element('qmgr'), [...names].map((name) => h('option', {'data-key': name}, name)));
  patch(element('nav'), [...pages].filter(([, page]) => page.key).map(([name, page]) => [
    page.group && h('span.group', page.group),
    h('a', {href: router.href(name), 'aria-current': name === selected.page && 'page'}, page.title),
  ]));
  patch(element('bar'),
    h('span.leader', overview.leader ? status(stale ? 'idle' : 'good', `Leader ${overview.leader}`) : status('critical', 'No leader')),
    h('span.muted', `${overview.nodes.filter((node) => node.in_sync).length} of ${format.plural(overview.nodes.length, 'node')} in sync`),
    needs > 0 && h('a', {href: router.href('overview')}, status(tone, `${format.count(needs)} need${needs === 1 ? 's' : ''} attention`)),
    h('span.muted.end', user.name && `${user.name} · `, `served by ${overview.node} · `, stale ? 'not live' : `live ${format.clock(overview.time)}`));
  patch(element('notices'),
    stale && staleNotice(stale, overview),
    !stale && !overview.leader && notice('critical', `${overview.node} knows of no leader. Messaging waits, and the figures here may be behind. `,
      overview.nodes.map(({name}) => pageOn(name) && [h('a', {href: pageOn(name)}, `Look from ${name}`), ' '])),
    arrival.cluster && arrival.cluster !== overview.cluster_id && notice('critical', 'This is not the cluster that you came from.'));
}

function staleNotice({since, error}, overview) {
  const offer = refuge && cluster.silence() > 0;
  return notice('warning', h('b', since ? `Not updated since ${format.clock(since)}. ` : 'Not updated. '), error.message, ' ',
    offer ? h('a', {href: pageOn(refuge, overview.node)}, `Continue on ${refuge}, leaving what you have typed`) : 'Trying again…');
}
