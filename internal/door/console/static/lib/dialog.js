// Modal dialogs, and the brief notes that say how an action ended.

import {h, replace} from './dom.js';
import {failure} from './widgets.js';

const TOAST_MS = 8000;

/** modal shows content until it is closed or the page changes. */
export function modal(title, ...content) {
  const dialog = h('dialog', {'aria-label': title, onclose: () => dialog.remove()}, h('h2', title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}

/**
 * ask shows a form, and calls act with its values. If act fails the form stays, with the
 * cause. A dangerous form starts on Cancel, so that a stray Enter does no harm.
 */
export function ask({title, body, verb, dangerous = false, act}) {
  const problem = h('div');
  const submit = h(dangerous ? 'button.danger' : 'button.primary', verb);
  const cancel = h('button', {type: 'button', autofocus: dangerous, onclick: () => dialog.close()}, 'Cancel');
  const form = h('form.stack', {onsubmit}, body, problem, h('div.actions', cancel, submit));
  const dialog = modal(title, form);

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      if (dialog.open) replace(problem, failure(error));
      else toast(`${title} failed: ${error.message}`);
    } finally {
      submit.disabled = false;
    }
  }
}

export function toast(...content) {
  const note = h('div.toast', content);
  document.getElementById('toasts').append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}
