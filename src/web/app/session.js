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

/** Takes the pass of a local run's link off the address bar. No link displaces a login. */
export function takeLinkedPass() {
  const pass = /^#pass=(watch\.[\w.]+)$/.exec(location.hash)?.[1];

  if (!pass) return;
  history.replaceState(null, '', '#/');
  if (!mayAct()) beginSession({ pass });
}
