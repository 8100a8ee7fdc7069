// The REST API, at the JobManager that served the page or, once that is silent, at another.

import { beginSession, session } from './session.js';

const PATIENCE_MS = 15_000;
const PATIENCE_WITH_PEERS_MS = 4000;
const ACTION_PATIENCE_MS = 600_000;
const HOMECOMING_MS = 20_000;

const home = new URL('.', location.href).href;
let base = home;

/** The bases of all the other JobManagers that were ever seen. @type {Set<string>} */
const peers = new Set();

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether asking again may help, as during a takeover. */
  get mayPass() {
    return this.status === 0 || this.status >= 502;
  }
}

/** @typedef {{body?: object, credential?: string, patienceMs?: number, at?: string}} Extras */

/**
 * @param {string} method
 * @param {string} path
 * @param {Extras} extras
 * @returns {Promise<string>}
 */
async function send(method, path, { body, credential = session()?.pass, patienceMs, at = base }) {
  const url = new URL(path, at);
  const headers = new Headers({ Authorization: `Bearer ${credential}` });
  const isJson = body !== undefined && !(body instanceof FormData);
  let response, text;

  if (isJson) headers.set('Content-Type', 'application/json');
  if (at !== home) url.searchParams.append('origin-proof', session()?.['origin-proof'] ?? '');
  try {
    response = await fetch(url, {
      method,
      headers,
      body: body instanceof FormData ? body : JSON.stringify(body),
      signal: AbortSignal.timeout(
        patienceMs ?? (method === 'GET' ? PATIENCE_MS : ACTION_PATIENCE_MS),
      ),
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, `the JobManager at ${url.host} does not answer`);
  }
  if (response.ok) return text;
  const isOurs = response.headers.get('Content-Type')?.startsWith('application/json');
  throw new ApiError(
    response.status,
    isOurs ? JSON.parse(text).errors.join('\n') : response.statusText,
  );
}

/**
 * @template T
 * @param {string} method
 * @param {string} path relative, with its variable parts encoded
 * @param {Extras} [extras]
 * @returns {Promise<T>}
 */
export async function call(method, path, extras = {}) {
  return JSON.parse(await send(method, path, extras));
}

/**
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
export function get(path) {
  return call('GET', path);
}

/** @param {string} path */
export function getText(path) {
  return send('GET', path, {});
}

/** @param {string} token */
export async function logIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new ApiError(401, 'the token is wrong');
  beginSession(await call('POST', 'session', { credential: token, at: home }));
}

/** @param {string} address */
function baseOf(address) {
  return new URL(`${location.protocol}//${address}/`).href;
}

/** @param {string} url */
function isHome(url) {
  return (
    url.replace('//localhost:', '//127.0.0.1:') === home.replace('//localhost:', '//127.0.0.1:')
  );
}

/**
 * Through a tunnel or a proxy, the addresses that JobManagers give may lead to strangers, who must
 * not see the pass. So they count only if this page came from one of them, or if TLS checks them.
 * @param {Status} status
 */
function notePeers(status) {
  const members = [status.leader, ...status.standbys].map((one) => baseOf(one['rest-address']));
  const areReal = peers.size > 0 || location.protocol === 'https:' || members.some(isHome);

  if (areReal && status.zookeeper !== 'unused') {
    members.filter((member) => !isHome(member)).forEach((member) => peers.add(member));
  }
}

/**
 * Asks each JobManager in turn. Later requests go to the one that answers.
 * @returns {Promise<Status>}
 */
export async function getStatus() {
  const patienceMs = peers.size > 0 ? PATIENCE_WITH_PEERS_MS : PATIENCE_MS;
  let failure;

  for (const candidate of new Set([base, home, ...peers])) {
    base = candidate;
    try {
      /** @type {Status} */
      const status = await call('GET', 'cluster/status', { patienceMs });
      notePeers(status);
      return status;
    } catch (error) {
      if (!(error instanceof ApiError && error.mayPass)) throw error;
      failure ??= error;
    }
  }
  base = home;
  throw failure;
}

/** Goes back to the page's own JobManager once that answers again, so that reloading works. */
function tryHome() {
  if (base === home) return;
  call('GET', 'cluster/status', { at: home }).then(
    () => (base = home),
    () => {},
  );
}
setInterval(tryHome, HOMECOMING_MS);

/** The URL of the JobManager that answers in place of the page's own; otherwise null. */
export function standIn() {
  return base === home ? null : base;
}
