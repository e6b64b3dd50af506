// Keeping a view up to date, and knowing when it is not.

const EVERY_MS = 2000;
const RETRY_MS = 1000;
const PATIENCE_MS = 5000;

const failing = new Map(); // for each poll that cannot refresh what it has shown: {since, error}

/** changes fires 'stale' when what staleness returns may have changed. */
export const changes = new EventTarget();

/** staleness returns {since, error} if something on the page is out of date. */
export function staleness() {
  return failing.values().next().value;
}

/**
 * poll calls load and then show until signal ends it, resting while the tab is hidden.
 * A refusal, or any failure before the first answer, goes to fail. Another failure leaves
 * the last answer on the page, and counts as staleness. It returns a function that
 * refreshes at once, and drops the answer that was on its way.
 */
export function poll({signal, load, show, fail}) {
  let timer, turn, shownAt;

  function setStale(error) {
    if (error) failing.set(refresh, {since: shownAt, error});
    else if (!failing.delete(refresh)) return;
    changes.dispatchEvent(new Event('stale'));
  }

  async function refresh() {
    clearTimeout(timer);
    turn?.abort();
    if (signal.aborted || (document.hidden && shownAt)) return;
    turn = new AbortController();
    const dropped = AbortSignal.any([signal, turn.signal]);
    try {
      const answer = await load(AbortSignal.any([dropped, AbortSignal.timeout(PATIENCE_MS)]));
      if (dropped.aborted) return;
      show(answer);
      shownAt = Date.now();
      setStale(null);
    } catch (error) {
      if (dropped.aborted) return;
      if (fail && (!shownAt || error.status < 500)) {
        shownAt = undefined;
        fail(error);
        setStale(null);
      } else {
        setStale(error);
      }
    }
    timer = setTimeout(refresh, failing.has(refresh) ? RETRY_MS : EVERY_MS);
  }

  signal.addEventListener('abort', () => setStale(null));
  document.addEventListener('visibilitychange', refresh, {signal});
  refresh();
  return refresh;
}
