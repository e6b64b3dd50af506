import {logIn, session} from '../lib/api.js';
import {h, replace} from '../lib/dom.js';
import {failure, field, input} from '../lib/widgets.js';

/** login shows the form in target, and returns the user once the node has let one in. */
export function login(target) {
  return new Promise((resolve) => {
    const name = input('username', {required: true, autocomplete: 'username'});
    const password = input('password', {type: 'password', required: true, autocomplete: 'current-password'});
    const submit = h('button.primary', 'Log in');
    const problem = h('div');

    async function onsubmit(event) {
      event.preventDefault();
      submit.disabled = true;
      try {
        await logIn(name.value, password.value);
        const user = await session();
        if (!user) throw new Error('The password was right, but this browser did not keep the cookie.');
        resolve(user);
      } catch (error) {
        replace(problem, failure(error.status === 401 ? new Error('The login was refused. Check the user name and the password.') : error));
        password.select();
        submit.disabled = false;
      }
    }

    document.title = 'Log in · raftmq';
    replace(target, h('form.card.login.stack', {onsubmit},
      h('h1.brand', h('img', {src: 'icon.svg', alt: '', width: 28, height: 28}), 'raftmq'),
      h('p.muted', `Log in to the cluster at ${location.host}.`),
      field('User', name), field('Password', password), problem, submit));
    name.focus();
  });
}
