// Moving to another node when the one that served the page stops answering. A page may
// talk only to its own node, so the browser itself has to go there.

import {addressOf, latest} from './cluster.js';
import {query} from './router.js';
import {chooseTheme, chosenTheme} from './theme.js';

const PROBE_MS = 2000;

/**
 * origin returns where the browser can find a node. Behind a proxy or a mapped port it
 * returns null, since the nodes' own addresses may then lead to something else.
 */
function origin(node) {
  const [own, other] = [latest().node, node].map((name) => URL.parse(`${location.protocol}//${addressOf(name) ?? ''}`));
  if (!own || !other || own.port !== location.port) return null;
  // Cookies go by host name, so "localhost" must not turn into "127.0.0.1".
  if (other.hostname === own.hostname) other.hostname = location.hostname;
  return other.origin === location.origin ? null : other.origin;
}

/** pageOn returns the address of the current page on another node, or null. */
export function pageOn(node, lost) {
  const there = origin(node);
  return there && `${there}/console/${query({lost, cluster: latest().cluster_id, theme: chosenTheme()})}${location.hash}`;
}

/** survivor returns the name of another node that answers, or null. */
export function survivor() {
  const probes = latest().nodes.filter(({name}) => origin(name)).map(async ({name}) => {
    await fetch(`${origin(name)}/console/alive`, {mode: 'no-cors', cache: 'no-store', signal: AbortSignal.timeout(PROBE_MS)});
    return name;
  });
  return Promise.any(probes).catch(() => null);
}

/** holdsWork says that leaving the page would lose something typed, or yet to be read. */
export function holdsWork() {
  return document.querySelector('dialog[open], [data-unsaved]') !== null;
}

/** arrive takes from the address what pageOn put there, and returns {lost, cluster}. */
export function arrive() {
  const {lost, cluster, theme} = Object.fromEntries(new URLSearchParams(location.search));
  history.replaceState(null, '', location.pathname + location.hash);
  if (theme) chooseTheme(theme);
  return {lost, cluster};
}
