// Dialogs that ask before an action, see it through, and say how it went.

import { logIn } from './api.js';
import { h, refresh, render } from './dom.js';
import { field, notice } from './parts.js';
import { mayAct } from './session.js';

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} body
 * @property {string} verb
 * @property {boolean} [isHarmful]
 * @property {(form: FormData) => Promise<string | void>} act may return something to show
 */

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {Element} content
 * @returns {HTMLDialogElement}
 */
export function showDialog(content) {
  const dialog = document.createElement('dialog');

  dialog.setAttribute('aria-label', content.querySelector('h2')?.textContent ?? '');
  dialog.onclose = () => dialog.remove();
  dialog.append(content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {string} text
 * @param {boolean} [hasFocus]
 */
export function closeButton(text, hasFocus = false) {
  /** @param {Event} event */
  const onclick = (event) => /** @type {Element} */ (event.target).closest('dialog')?.close();
  return h('button', { type: 'button', onclick, autofocus: hasFocus }, text);
}

/** @param {Question} question */
export function ask({ title, body, verb, isHarmful, act }) {
  const outcome = h('div', { role: 'status' });
  const button = h(isHarmful ? 'button.harmful' : 'button.primary', {}, verb);
  const close = /** @type {HTMLElement} */ (closeButton('Close', isHarmful && mayAct()));
  const token = { name: 'token', type: 'password', required: true };
  const login =
    !mayAct() && field('Token', token, 'The link lets you watch. Acting takes the token.');
  const footer = h('footer', {}, close, button);
  const form = /** @type {HTMLFormElement} */ (
    h('form', {}, h('h2', {}, title), login, body, outcome, footer)
  );
  const dialog = showDialog(form);

  form.onsubmit = async (event) => {
    const answers = new FormData(form);

    event.preventDefault();
    button.toggleAttribute('disabled', true);
    render(outcome, h('p.muted', {}, 'Working…'));
    try {
      if (!mayAct()) await logIn(String(answers.get('token')).trim());
      const result = await act(answers);
      if (!result) dialog.close();
      else render(outcome, notice('good', 'Done', result));
      close.focus();
    } catch (error) {
      render(outcome, notice('bad', 'That did not work', messageOf(error)));
      button.toggleAttribute('disabled', false);
    }
    refresh();
  };
}
