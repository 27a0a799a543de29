// What is known of the trace, which grows while the server builds its index.

import { askServer } from './server.js';
import { askSnapshot, snapshot } from './snapshot.js';
import { changed } from './state.js';

/** @import {Field, Trace, Track} from './protocol.js' */
/** @import {Answers, Query} from './server.js' */

const POLL_MS = 250;

/** @type {Trace} */
export const trace = {
  files: [], start: '0', duration: 0, ticks: false, progress: 0, indexed: 0, nr_tracks: -1,
  damage: [], analyses: [], stored: [],
};

export const known = {
  /** @type {Map<string, Track>} */
  tracks: new Map(),
  /** @type {Field[]} */
  fields: [],
  /** Counts the changes to those two. */
  edition: 0,
  /** Why the timeline could not be brought up to date. */
  failure: '',
};

/**
 * @template {keyof Answers} Question
 * @param {Question} question
 * @param {Query} query
 * @param {AbortSignal} [signal]
 */
export async function ask(question, query = {}, signal) {
  const answer = await (snapshot ? askSnapshot(snapshot, question, query)
    : askServer(question, query, signal));
  signal?.throwIfAborted();
  return /** @type {Answers[Question]} */ (answer);
}

/** The times that the page can show. */
export function extent() {
  const [from, to] = snapshot ? [snapshot.from, snapshot.to] : [0, trace.duration];
  return [from, Math.max(to, from + 1)];
}

/** @param {unknown} error */
export function fail(error) {
  known.failure = /** @type {Error} */ (error).message;
  changed();
}

export async function loadFields() {
  known.fields = (await ask('fields')).fields;
  known.edition++;
  changed();
}

/** Asks again until the index is whole. @param {() => void} ready called after the first answer */
export async function followIndex(ready) {
  for (let first = true; trace.progress < 1; first = false) {
    if (!first) await new Promise((resume) => setTimeout(resume, POLL_MS));
    const now = await ask('trace');
    if (now.nr_tracks !== trace.nr_tracks || now.progress >= 1) {
      known.tracks = new Map((await ask('tracks')).tracks.map((track) => [track.id, track]));
      known.edition++;
    }
    Object.assign(trace, now);
    if (first) ready();
    changed();
  }
  if (!snapshot) await loadFields();
}
