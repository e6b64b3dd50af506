// The small parts that pages are made of.

import {h, replace, svg} from './dom.js';
import * as format from './format.js';
import {go, href} from './router.js';

// Each tone has a shape of its own, so that colour never stands alone.
const ICONS = {
  good: 'M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M5.2 8.2l2 2l3.6-4',
  warning: 'M8 2L1.5 13.5h13zM8 6.5v3M8 11.5v.1',
  critical: 'M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4',
  info: 'M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M8 7.5v3.5M8 5v.1',
  idle: 'M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M5.5 8h5',
};

const NEARLY_FULL = 0.8;

export function icon(tone) {
  return svg(`svg.icon.${tone}`, {viewBox: '0 0 16 16', 'aria-hidden': 'true'}, svg('path', {d: ICONS[tone]}));
}

export function status(tone, text) {
  return h(`span.status.${tone}`, icon(tone), text);
}

export function tag(text, tone = 'idle') {
  return h(`span.tag.${tone}`, text);
}

export function notice(tone, ...content) {
  return h(`div.notice.${tone}`, icon(tone), h('p', content));
}

export function failure(error) {
  return h('div', {role: 'alert'}, notice('critical', error.message));
}

export function warnings(texts = []) {
  return texts.map((text) => notice('warning', text));
}

export function empty(title, ...advice) {
  return h('div.empty', h('b', title), h('p', advice));
}

export function loading(text = 'Loading…') {
  return h('div.empty', {'aria-busy': 'true'}, h('p', text));
}

/** once fills target with draw(await load()), or with why that failed. */
export async function once(target, {waiting, load, draw}) {
  replace(target, loading(waiting));
  try {
    replace(target, draw(await load()));
  } catch (error) {
    replace(target, failure(error));
  }
}

export function heading(title, about, ...actions) {
  return h('header.heading', h('div', h('h1', title), h('div.muted', about)), h('div.actions', actions));
}

/** scoped is the title of a page that shows only one queue manager's things. */
export function scoped(title, qmgr) {
  return [title, ' ', h('small', `on ${qmgr}`)];
}

export function card(title, extra, ...content) {
  return h('section.card', h('header', h('h2', title), extra), content);
}

export function tile(label, value, ...detail) {
  return h('div.tile', h('span.muted', label), h('b', value), h('span.muted', detail));
}

/** facts lists [label, value] pairs, leaving out those with no value. */
export function facts(pairs) {
  return h('dl.facts', pairs.filter(([, value]) => value || value === 0).map(([label, value]) => [h('dt', label), h('dd', value)]));
}

export function field(label, control, hint) {
  return h('label.field', h('span', label), control, hint && h('small', hint));
}

export function input(name, attributes) {
  return h('input', {name, autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', ...attributes});
}

/** choice is a select of [value, label] options. */
export function choice(name, options, chosen = '', attributes) {
  return h('select', {name, ...attributes}, options.map(([value, label]) => h('option', {value, selected: value === chosen}, label)));
}

/** searchForm makes its values the page's address. Sent unchanged, it asks again. */
export function searchForm(page, toParams, ...content) {
  return h('form.filters', {
    onsubmit(event) {
      event.preventDefault();
      const params = toParams(Object.fromEntries(new FormData(event.target)));
      if (href(page, params) === location.hash) dispatchEvent(new HashChangeEvent('hashchange'));
      else go(page, params);
    },
  }, content);
}

export function fillTone(depth, maxDepth) {
  if (depth >= maxDepth) return 'critical';
  return depth >= maxDepth * NEARLY_FULL ? 'warning' : 'info';
}

/** gauge shows a depth against MAXDEPTH. */
export function gauge(depth, maxDepth) {
  const percent = depth >= maxDepth ? 100 : depth / maxDepth * 100;
  const tone = fillTone(depth, maxDepth);
  const text = percent === 100 ? 'Full' : `${depth > 0 && percent < 1 ? '<1' : Math.floor(percent)}%`;
  return h(`span.gauge.${tone}`,
    svg('svg.bar', {'aria-hidden': 'true'}, svg('rect', {width: `${depth > 0 ? Math.max(percent, 2).toFixed(1) : 0}%`, height: '100%'})),
    tone === 'info' ? h('span.muted', text) : status(tone, text));
}

/** figure dims a zero, so that the figures that matter stand out. */
export function figure(value, formatValue = format.count) {
  return value ? formatValue(value) : h('span.muted', formatValue(value));
}

export function queueLink(name, qmgr) {
  return h('a.name', {href: href('queue', {name, qmgr})}, name);
}

/** shortID shows the end of an id, which is where the generated ones differ. */
export function shortID(id, address) {
  return h('a', {href: address, title: id}, h('code', `…${id.slice(-10)}`));
}
