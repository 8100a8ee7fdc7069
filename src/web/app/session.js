// The pass that stands in for the token. It is no cookie, so no other origin can have it sent.

const KEY = 'skink-session';

/** @returns {Session | null} */
export function session() {
  return JSON.parse(localStorage.getItem(KEY) ?? 'null');
}

/** @param {Session} fresh */
export function beginSession(fresh) {
  localStorage.setItem(KEY, JSON.stringify(fresh));
}

export function endSession() {
  localStorage.removeItem(KEY);
}

export function mayAct() {
  return session()?.pass.startsWith('act.') ?? false;
}

/** Takes the pass out of the link that a local run prints, and off the address bar. */
export function takeLinkedPass() {
  const pass = /^#pass=(watch\.[\w.]+)$/.exec(location.hash)?.[1];

  if (!pass) return;
  history.replaceState(null, '', '#/');
  beginSession({ pass });
}
