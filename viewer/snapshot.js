// The same questions as in server.js, answered from the window that `view -o` put in the page.

/** @import {Snapshot, Span} from './protocol.js' */
/** @import {Query} from './server.js' */

const json = document.getElementById('snapshot')?.textContent;
/** @type {Snapshot | null} */
export const snapshot = json ? JSON.parse(json) : null;

/**
 * The details of events are not in the page, but their lines are.
 * @param {Snapshot} from
 * @param {string} id
 * @returns {Span[]}
 */
function marksOf(from, id) {
  const { file, cpu, pid, kind, owner = '' } = from.tracks.find((track) => track.id === id) ?? {};
  const type = ` ${owner.split(':').at(-1)}:`;
  return from.events.events.filter((event) => event.file === file
    && (kind === 'event' ? event.text.includes(type) : event.cpu === cpu || event.pid === pid))
    .map((event) => ({
      kind: 'event', name: event.text, start: event.time, end: event.time, depth: 0, comm: '',
      pid: -1, cpu: event.cpu, fields: [], stack: [], waker: null,
    }));
}

/** @param {Snapshot} from @param {Query} query */
function nearestSpan(from, { track, time, depth, slack }) {
  let span = null;
  let least = Number(slack);
  for (const other of from.spans[String(track)] ?? marksOf(from, String(track))) {
    const distance = Math.max(other.start - Number(time), Number(time) - other.end, 0);
    if (other.depth === depth && distance <= least) [span, least] = [other, distance];
  }
  return { span };
}

/** @param {Snapshot} from @param {Query} query */
function events(from, query) {
  const all = from.events.events.filter(
    ({ time }) => time >= Number(query.from) && time <= Number(query.to));
  const first = Number(query.skip ?? 0);
  const end = first + Number(query.limit);
  return { events: all.slice(first, end), more: end < all.length };
}

/** @param {Snapshot} from @param {string} name */
function result(from, name) {
  if (Object.hasOwn(from.results, name)) return from.results[name];
  throw new Error(`This page has no answer for “${name}”.`,
    { cause: 'trace-cmd view, on the trace itself, can say more.' });
}

/** @param {Snapshot} from @param {string} question @param {Query} query */
export function askSnapshot(from, question, query) {
  if (question === 'trace') return { ...from.trace, progress: 1 };
  if (question === 'tracks') return { tracks: from.tracks };
  if (question === 'tiles') return { ...from.tiles, until: Infinity };
  if (question === 'span') return nearestSpan(from, query);
  if (question === 'events') return events(from, query);
  if (question === 'sql') return result(from, `stored ${query.stored}`);
  const kind = [query.arg].flat()[0];
  return result(from, query.name === 'latency' ? `latency ${kind}` : String(query.name));
}
