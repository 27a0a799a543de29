// The chosen span and the critical path, which both the tracks and the tabs show.

import { entries } from './result.js';
import { snapshot } from './snapshot.js';
import { changed, view, whenChanged } from './state.js';
import { ask, trace } from './trace.js';

/** @import {Span} from './protocol.js' */
/** @import {Entry} from './result.js' */

const MOST_SEGMENTS = 20000;

export const chosen = {
  /** @type {Span | null} */
  span: null,
  /** Settles when `span` is that of the view. */
  loaded: Promise.resolve(),
};

export const path = {
  /** @type {Entry[]} */
  segments: [],
  /** @type {Entry[]} */
  causes: [],
  /** @type {Entry | undefined} */
  delay: undefined,
  more: false,
  loaded: Promise.resolve(),
};

/** @param {AbortSignal} signal */
async function loadSpan(signal) {
  const [time, depth, slack] = view.at;
  chosen.span = null;
  if (!view.track || !view.at.length) return;
  chosen.span = (await ask('span', { track: view.track, time, depth, slack }, signal)).span;
  changed();
}

/** @param {AbortSignal} signal */
async function loadPath(signal) {
  const [file, pid, from, to] = view.why;
  Object.assign(path, { segments: [], causes: [], delay: undefined });
  if (!view.why.length) return;
  const table = ['delay', 'segments', 'causes'];
  const query = { name: 'why', file, pid, from, to, table, limit: MOST_SEGMENTS };
  const result = await ask('analysis', query, signal);
  path.segments = entries(result, 'segments');
  path.causes = entries(result, 'causes');
  path.delay = entries(result, 'delay')[0];
  path.more = result.tables.segments.more;
  changed();
}

/** An exported page holds one path. @param {number} pid @param {number} start */
export function canExplain(pid, start) {
  if (!snapshot) return pid > 0 && trace.analyses.includes('why');
  const [delay] = snapshot.results.why ? entries(snapshot.results.why, 'delay') : [];
  return delay?.pid === pid && delay.start === start;
}

/** The tab that waits for a promise shows its failure. @param {Promise<void>} promise */
function shownElsewhere(promise) {
  promise.catch(() => {});
  return promise;
}

export const followSpan = whenChanged(
  () => [view.track, view.at, trace.progress >= 1 || trace.indexed > view.at[0]],
  (signal) => (chosen.loaded = shownElsewhere(loadSpan(signal))));
export const followPath = whenChanged(
  () => view.why, (signal) => (path.loaded = shownElsewhere(loadPath(signal))));
