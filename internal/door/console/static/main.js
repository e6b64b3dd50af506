// Starts the console: the login, then the frame, then whichever page the address names.

import {session, whenLoggedOut} from './lib/api.js';
import * as cluster from './lib/cluster.js';
import {closeDialogs} from './lib/dialog.js';
import {h, replace} from './lib/dom.js';
import {arrive} from './lib/failover.js';
import {bindKeys} from './lib/keys.js';
import * as router from './lib/router.js';
import * as shell from './lib/shell.js';
import {applyTheme} from './lib/theme.js';
import {empty, failure} from './lib/widgets.js';
import {audit} from './pages/audit.js';
import {channels} from './pages/channels.js';
import {flow} from './pages/flow.js';
import {login} from './pages/login.js';
import {message} from './pages/message.js';
import {mqsc} from './pages/mqsc.js';
import {overview} from './pages/overview.js';
import {past} from './pages/past.js';
import {queue} from './pages/queue.js';
import {queues} from './pages/queues.js';
import {subscriptions} from './pages/subscriptions.js';
import {trace} from './pages/trace.js';

const RETRY_MS = 2000;

// A page is a function of {params, qmgr, signal} that returns its content. The signal
// ends its requests when the user leaves. One with a key is in the menu.
const PAGES = new Map(Object.entries({
  overview: {draw: overview, title: 'Overview', key: 'o'},
  queues: {draw: queues, title: 'Queues', key: 'q'},
  queue: {draw: queue, title: 'Queue', under: 'queues'},
  message: {draw: message, title: 'Message', under: 'queues'},
  subscriptions: {draw: subscriptions, title: 'Subscriptions', key: 's'},
  channels: {draw: channels, title: 'Channels', key: 'c'},
  flow: {draw: flow, title: 'Flow', key: 'f'},
  audit: {draw: audit, title: 'Audit log', key: 'a', group: 'History'},
  trace: {draw: trace, title: 'Trace a message', key: 't'},
  past: {draw: past, title: 'Past queues', key: 'p'},
  mqsc: {draw: mqsc, title: 'MQSC', key: 'm', group: 'Administer'},
}));
const NOT_FOUND = {draw: () => empty('There is no such page', 'Choose one from the menu.'), title: 'Not found'};

const gate = document.getElementById('gate');
const main = document.getElementById('page');
let visit = new AbortController();

function showPage() {
  visit.abort();
  visit = new AbortController();
  closeDialogs();
  const {page: name, params} = router.current();
  const page = PAGES.get(name) ?? NOT_FOUND;
  const qmgr = params.qmgr || cluster.latest().queue_managers[0]?.name || '';
  shell.select(page.under ?? name, qmgr, params.name ?? page.title);
  replace(main, page.draw({params, qmgr, signal: visit.signal}));
  scrollTo(0, 0);
  // Arrow keys on the list of queue managers change the page at each step.
  if (document.activeElement.id !== 'qmgr') (main.querySelector('[data-focus]') ?? main).focus({preventScroll: true});
}

// enter returns the user, once there is one and the node has described the cluster.
async function enter() {
  for (;;) {
    try {
      const user = await session() ?? await login(gate);
      await cluster.load();
      return user;
    } catch (error) {
      replace(gate, h('div.login.stack', failure(error), h('p.muted', 'Trying again…')));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

const arrival = arrive();
applyTheme();
const user = await enter();
gate.remove();
// A reload leaves nothing of this user's on the page, and keeps the address.
whenLoggedOut(() => location.reload());
shell.start(PAGES, user, arrival);
bindKeys(PAGES);
addEventListener('hashchange', showPage);
showPage();
