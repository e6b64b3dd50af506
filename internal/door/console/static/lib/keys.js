// Keyboard shortcuts. None of them changes anything on the broker.

import {modal} from './dialog.js';
import {h} from './dom.js';
import {go} from './router.js';
import {facts} from './widgets.js';

export function bindKeys(pages) {
  const menu = [...pages].filter(([, page]) => page.key);
  let previous = '';

  function help() {
    const dialog = modal('Keyboard shortcuts',
      facts([
        ...menu.map(([, page]) => [page.title, [h('kbd', 'g'), ' then ', h('kbd', page.key)]]),
        ['Search', h('kbd', '/')],
        ['Next and previous row', [h('kbd', 'j'), ' ', h('kbd', 'k')]],
        ['Read a focused chart', [h('kbd', '←'), ' ', h('kbd', '→')]],
        ['Leave a field or dialog', h('kbd', 'Esc')],
        ['This list', h('kbd', '?')],
      ]),
      h('div.actions', h('button', {onclick: () => dialog.close()}, 'Close')));
  }

  function actionFor(key) {
    if (previous === 'g') {
      const [name] = menu.find(([, page]) => page.key === key) ?? [];
      return name && (() => go(name));
    }
    return {
      '?': help,
      '/': () => document.querySelector('main input')?.focus(),
      j: () => stepRow(1),
      k: () => stepRow(-1),
    }[key];
  }

  document.getElementById('keys').onclick = help;
  addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
    if (event.target.closest('input, textarea, select')) {
      if (event.key === 'Escape') document.getElementById('page').focus({preventScroll: true});
      return;
    }
    const action = actionFor(event.key);
    previous = event.key;
    if (action) {
      event.preventDefault();
      action();
    }
  });
}

function stepRow(step) {
  const rows = [...document.querySelectorAll('main tbody tr:has(a)')];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(0, at + step)]?.querySelector('a').focus();
}
