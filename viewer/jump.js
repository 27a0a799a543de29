// Going from a table, a finding or a span to its moment.

import { layout, unfoldedFor } from './rows.js';
import { go, nudge, view } from './state.js';
import { arrange, topFor } from './timeline.js';
import { known } from './trace.js';
import { around, shown } from './viewport.js';

/** @import {View} from './state.js' */
/**
 * @typedef {object} Moment
 * @property {number} start
 * @property {number} [end]
 * @property {number} [file] the selection's, unless given
 * @property {number | null} [pid]
 * @property {number | null} [cpu]
 * @property {string} [kind] of span
 */

const WAITS = ['wakeup', 'preempt', 'sleep'];

/** @param {Moment} moment */
function trackFor({ file = Number(view.file), pid, cpu, kind }) {
  const ids = [`${kind}.${kind === 'irq' ? cpu : pid}`, `state.${pid}`, `task-events.${pid}`,
    `run.${cpu}`, `events.${cpu}`];
  return ids.map((id) => `${file}.${id}`).find((id) => known.tracks.has(id));
}

/** Takes a step, and scrolls to a track. @param {Partial<View>} change @param {string} [id] */
export function goToTrack(change, id) {
  const rowOf = () => [...layout.fixed, ...layout.rows].find((row) => row.track?.id === id);
  go(id && !rowOf() ? { ...change, search: '', fold: unfoldedFor(id) } : change);
  arrange();
  const row = id && rowOf();
  if (!row) return;
  layout.cursor = row.key;
  nudge({ top: topFor(row, true) }, false);
}

/** What chooses a wait's span, so that its waker is drawn. @param {Moment} moment */
function choice({ file = Number(view.file), pid, start, end = start, kind = '' }) {
  const track = `${file}.state.${pid}`;
  if (!WAITS.includes(kind) || !known.tracks.has(track)) return { track: '', at: [] };
  return { track, at: [Math.floor((start + end) / 2), 0, 0] };
}

/** Zooms to a moment and marks it. @param {Moment} moment */
export function jump(moment) {
  const { start, end = start } = moment;
  goToTrack({ show: around(start, end), mark: [start, end], ...choice(moment) }, trackFor(moment));
}

/** Marks a moment at this zoom, and pans only if it is off screen. @param {Moment} moment */
export function point(moment) {
  const { start, end = start } = moment;
  const [from, to] = shown();
  const half = (to - from) / 2;
  const show = end >= from && start <= to ? view.show : [start - half, start + half];
  goToTrack({ show, mark: [start, end] }, trackFor(moment));
}

/** Shows the critical path of a task's delay. @param {Moment & {end: number, pid: number}} delay */
export function explain(delay) {
  const { file = Number(view.file), pid, start, end } = delay;
  const why = [file, pid, start, end];
  const wait = delay.kind ? choice(delay) : {};
  go({ why, tab: 'why', show: around(start, end), mark: [], top: '0', search: '', ...wait });
}
