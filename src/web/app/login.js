// The form that stands before everything else.

import { logIn } from './api.js';
import { messageOf } from './dialog.js';
import { h, refresh, render } from './dom.js';
import { field, notice } from './parts.js';

/** @param {Element} root */
export function showLogin(root) {
  if (document.getElementById('login')) return;
  const outcome = h('div', { role: 'alert' });
  /** @param {Event} event */
  const onsubmit = async (event) => {
    const token = new FormData(/** @type {HTMLFormElement} */ (event.target)).get('token');

    event.preventDefault();
    try {
      await logIn(String(token).trim());
      refresh();
    } catch (error) {
      render(outcome, notice('bad', 'Cannot log in', messageOf(error)));
    }
  };
  const form = h(
    'form.card',
    { onsubmit },
    h('h1.brand', {}, 'Skink'),
    field(
      'Token',
      { name: 'token', type: 'password', required: true, autocomplete: 'current-password' },
      'The line in rest.token-file, which by default is ~/.local/state/skink/token.',
    ),
    outcome,
    h('button.primary', {}, 'Log in'),
  );

  document.title = 'Log in · Skink';
  root.replaceChildren(h('main', { id: 'login' }, form));
  form.querySelector('input')?.focus();
}
