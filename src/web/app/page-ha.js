// Who leads, who would lead next, and how the takeovers went.

import { h } from './dom.js';
import * as format from './format.js';
import { badge, card, heading, meter, notice, stats, table } from './parts.js';

/** @param {Status} status */
function members({ leader, standbys }) {
  return table([leader, ...standbys], {
    Role: (one) =>
      one === leader
        ? badge('Leader', 'good')
        : badge(one === standbys[0] ? 'Standby, next to lead' : 'Standby', 'calm'),
    'REST address': (one) => h('code', {}, one['rest-address']),
    'RPC address': (one) => h('code', {}, one.address),
  });
}

/** @param {Takeover[]} takeovers */
function history(takeovers) {
  const longest = Math.max(...takeovers.map((one) => one.duration));
  return table(
    takeovers,
    {
      Epoch: (one) => one.epoch,
      Time: (one) => format.time(one.time),
      Leader: (one) => h('code', {}, one.previous && `${one.previous} → `, one.leader),
      Reason: (one) => h('div.wraps', {}, one.reason),
      Jobs: (one) => one.jobs,
      Election: (one) => format.duration(one['election-duration']),
      Duration: (one) => meter(one.duration / longest, format.duration(one.duration)),
    },
    'There has been no takeover.',
  );
}

/** @param {Status} status */
function verdict({ zookeeper, standbys }) {
  if (zookeeper === 'unused') {
    return notice(
      'plain',
      'Off',
      'Jobs end with this JobManager. For standbys, set high-availability.type: zookeeper.',
    );
  }
  if (zookeeper !== 'connected') {
    return notice(
      'bad',
      'ZooKeeper is away',
      'Tasks run on, but no checkpoint completes until it is back.',
    );
  }
  if (standbys.length === 0) {
    return notice(
      'warn',
      'No standby',
      'If the leader dies, tasks run on and commits wait for a new one.',
    );
  }
  return notice(
    'good',
    'Covered',
    `If the leader dies, ${standbys[0]['rest-address']} takes over while the jobs run on.`,
  );
}

/** @type {Page} */
export async function haPage(_path, status) {
  const [latest] = status.takeovers;
  return {
    title: 'High availability',
    content: [
      heading('High availability'),
      verdict(status),
      stats(
        ['Epoch', status.epoch, latest && `since ${format.time(latest.time)}`],
        ['Standbys', status.standbys.length],
        ['ZooKeeper', status.zookeeper],
        ['Latest takeover took', format.duration(latest?.duration)],
      ),
      card('JobManagers', members(status)),
      card('Takeovers', history(status.takeovers)),
    ],
  };
}
