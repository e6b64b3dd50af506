// Tables, and the live lists that are searched, sorted and paged by the node.

import {get, path} from './api.js';
import {h, patch} from './dom.js';
import * as format from './format.js';
import {poll} from './poll.js';
import {remember} from './router.js';
import {empty, failure, input, loading} from './widgets.js';

const PAGE = 50;
const TYPING_MS = 200;

/**
 * table draws rows. A column is {title, cell(row)}, and may have a style (a class, such as
 * 'number') and a sort (the node's name for that order). key gives a row's identity.
 */
export function table(columns, rows, {key, sorting} = {}) {
  const head = ({title, style, sort}) => {
    if (!sort || !sorting) return h('th', {scope: 'col', class: style}, title);
    const order = sort === sorting.sort && (sorting.order === 'desc' ? 'descending' : 'ascending');
    return h('th', {scope: 'col', class: style, 'aria-sort': order}, h('button.plain', {onclick: () => sorting.by(sort)}, title));
  };
  return h('div.scroll', h('table',
    h('thead', h('tr', columns.map(head))),
    h('tbody', rows.map((row) => h('tr', {'data-key': key?.(row)}, columns.map(({cell, style}) => h('td', {class: style}, cell(row))))))));
}

/** pager is a list's footer. An action that is falsy is unavailable. */
export function pager(summary, actions) {
  const entries = Object.entries(actions);
  // A disabled button would lose the focus on reaching the last page.
  const button = ([label, action]) => h('button.small', {'aria-disabled': String(!action), onclick: action || null}, label);
  return h('footer.pager', h('span.muted', summary), entries.some(([, action]) => action) && h('div.actions', entries.map(button)));
}

/**
 * listing returns {element, refresh} for one of a queue manager's live lists. filters are
 * further controls, each named after its parameter. none is shown for an empty list.
 */
export function listing({params, qmgr, signal}, {route, columns, filters = [], sort = 'name', hasSystem = true, none}) {
  const view = {search: params.search, system: params.system, sort: params.sort, order: params.order, offset: Math.max(0, parseInt(params.offset, 10)) || 0};
  for (const {name} of filters) view[name] = params[name];
  const sorted = () => {
    const by = view.sort || sort;
    return {sort: by, order: view.order || (['name', 'status'].includes(by) ? 'asc' : 'desc')};
  };
  const body = h('div', loading());
  let typing;

  function change(changes) {
    if (signal.aborted) return;
    remember(Object.assign(view, {offset: 0}, changes));
    refresh();
  }

  function sortBy(by) {
    const now = sorted();
    change({sort: by, order: by === now.sort && (now.order === 'asc' ? 'desc' : 'asc')});
  }

  function turnTo(offset) {
    change({offset});
    scrollTo(0, 0);
  }

  function show({total, offset, items}) {
    const last = Math.floor(Math.max(0, total - 1) / PAGE) * PAGE;
    if (items.length === 0 && total > 0) return change({offset: last});
    if (total === 0) {
      const filtered = view.search || filters.some(({name}) => view[name]);
      return patch(body, filtered ? empty('Nothing matches', 'Search for part of a name, or for a pattern such as PAY.*') : none());
    }
    const more = offset + items.length < total;
    return patch(body,
      table(columns, items, {key: (item) => item.id ?? item.name, sorting: {...sorted(), by: sortBy}}),
      pager(`${format.count(offset + 1)}–${format.count(offset + items.length)} of ${format.count(total)}`, {
        First: offset > 0 && (() => turnTo(0)),
        Previous: offset > 0 && (() => turnTo(Math.max(0, offset - PAGE))),
        Next: more && (() => turnTo(offset + PAGE)),
        Last: more && (() => turnTo(last)),
      }));
  }

  const refresh = poll({
    signal,
    load: (limit) => get(path`/qmgr/${qmgr}/${route}`, {...view, ...sorted(), limit: PAGE}, limit),
    show,
    fail: (error) => patch(body, failure(error)),
  });

  function oninput({target}) {
    const value = target.type === 'checkbox' ? target.checked && 'true' : target.value.trim();
    clearTimeout(typing);
    view[target.name] = value;
    typing = setTimeout(change, target.type === 'search' ? TYPING_MS : 0);
  }

  const element = h('section.card',
    h('div.filters', {role: 'search', oninput},
      input('search', {type: 'search', value: view.search, placeholder: `Search ${route}`, 'aria-label': `Search ${route}`}),
      filters,
      hasSystem && h('label.check', input('system', {type: 'checkbox', checked: Boolean(view.system)}), 'Show idle SYSTEM objects')),
    body);
  return {element, refresh};
}
