import {mqsc, quote} from '../lib/api.js';
import {ask, toast} from '../lib/dialog.js';
import {h} from '../lib/dom.js';
import * as format from '../lib/format.js';
import {listing} from '../lib/table.js';
import {empty, figure, heading, queueLink, scoped, status, tag} from '../lib/widgets.js';

const TONES = {RUNNING: 'good', STARTING: 'info', PAUSED: 'warning', RETRYING: 'warning', STOPPED: 'critical'};
const CLIENT_TYPES = ['SVRCONN', 'AMQP'];
const OWN_CHANNEL = 'SYSTEM.DEF.SVRCONN';

export function channelTone(state) {
  return TONES[state] ?? 'idle';
}

export function channels(context) {
  const {qmgr} = context;

  function control(verb, channel, consequence) {
    const onclick = () => ask({
      title: `${verb} ${channel.name} on ${qmgr}?`,
      verb,
      dangerous: verb === 'Stop',
      body: h('p', consequence),
      async act() {
        toast((await mqsc(qmgr, `${verb.toUpperCase()} CHANNEL(${quote(channel.name)})`)).message);
        refresh();
      },
    });
    return h('button.small', {onclick, 'aria-label': `${verb} ${channel.name}`}, verb);
  }

  function controls(channel) {
    if (channel.status === 'STOPPED' || (channel.status === 'INACTIVE' && channel.transmission_queue)) {
      return control('Start', channel, 'Messages will flow over it again.');
    }
    // Once that is stopped, the console could not start it again.
    if (channel.name === OWN_CHANNEL) return null;
    return control('Stop', channel, CLIENT_TYPES.includes(channel.type)
      ? 'This ends its connections, and admits none until it is started.'
      : 'Messages will wait on the transmission queue until it is started.');
  }

  const {element, refresh} = listing(context, {
    route: 'channels',
    columns: [
      {title: 'Channel', sort: 'name', style: 'tight', cell: (c) => [h('b', {title: c.description}, c.name), ' ', tag(c.type)]},
      {title: 'Status', sort: 'status', style: 'tight', cell: (c) => [
        status(channelTone(c.status), c.status), c.instances > 1 && ` ×${format.count(c.instances)}`, ' ', c.in_doubt && tag('in doubt', 'warning'),
      ]},
      {title: 'Partner', style: 'wrap', cell: (c) => [c.remote_qmgr, c.connection_name && h('div.muted', c.connection_name)]},
      {title: 'From queue', cell: (c) => c.transmission_queue && queueLink(c.transmission_queue)},
      {title: 'Waiting', sort: 'waiting', style: 'number', cell: (c) => c.transmission_queue && figure(c.waiting)},
      {title: 'Carried', style: 'number', cell: (c) => h('span', {title: c.last_message && `Last at ${format.time(c.last_message)}`}, figure(c.messages))},
      {title: 'Last error', style: 'prose', cell: (c) => c.last_error ?? h('span.muted', format.NONE)},
      {title: h('span.unseen', 'Control'), style: 'number', cell: controls},
    ],
    none: () => empty('No channels', 'A channel carries messages to another queue manager. Make one with ', h('code', 'DEFINE CHANNEL'), '.'),
  });
  return [heading(scoped('Channels', qmgr)), element];
}
