// Addresses are #/page?name=value. Whatever a page shows follows from its address, so
// that every view can be bookmarked, sent on, or opened again on another node.

export function current() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return {page: page || 'overview', params: Object.fromEntries(new URLSearchParams(query))};
}

/** query encodes the parameters that have a value. */
export function query(params) {
  const text = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return text && `?${text}`;
}

/** href returns a page's address, in the current queue manager unless params name another. */
export function href(page, params = {}) {
  const {qmgr, ...rest} = params;
  return `#/${page}${query({qmgr: qmgr || current().params.qmgr, ...rest})}`;
}

export function go(page, params) {
  location.hash = href(page, params);
}

/** remember changes the current address's parameters without drawing the page afresh. */
export function remember(changes) {
  const {page, params} = current();
  history.replaceState(null, '', href(page, {...params, ...changes}));
}
