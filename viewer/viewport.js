// Which times are on screen, and where.

import { nudge, view } from './state.js';
import { extent } from './trace.js';

const NARROWEST = 20;

/** The width of the tracks, and the pointer's place on them, in pixels. */
export const screen = { width: 1, pointer: /** @type {number | null} */ (null) };

/** Moves a range into the trace. @param {number} from @param {number} to */
function within(from, to) {
  const [first, last] = extent();
  const length = Math.min(Math.max(to - from, NARROWEST), last - first);
  const start = Math.min(Math.max((from + to - length) / 2, first), last - length);
  return [start, start + length];
}

export function shown() {
  return view.show.length ? within(view.show[0], view.show[1]) : extent();
}

/** A function from a time to its pixel, for the view as it is now. */
export function scale() {
  const [from, to] = shown();
  const factor = screen.width / (to - from);
  return (/** @type {number} */ time) => (time - from) * factor;
}

export function timePerPixel() {
  const [from, to] = shown();
  return (to - from) / screen.width;
}

/** @param {number} x */
export function timeAt(x) {
  const [first, last] = extent();
  return Math.min(Math.max(shown()[0] + x * timePerPixel(), first), last);
}

/** @param {number} from @param {number} to */
export function moveTo(from, to) {
  nudge({ show: within(from, to) });
}

/** @param {number} pixels */
export function pan(pixels) {
  const [from, to] = shown().map((time) => time + pixels * timePerPixel());
  moveTo(from, to);
}

/** @param {number} factor under 1 to come closer */
export function zoom(factor, x = screen.pointer ?? screen.width / 2) {
  const [from, to] = shown();
  const fixed = timeAt(x);
  const bounded = Math.max(factor, NARROWEST / (to - from));
  moveTo(fixed - (fixed - from) * bounded, fixed + (to - fixed) * bounded);
}

/** What to show of a span, with room at its sides. @param {number} start @param {number} end */
export function around(start, end) {
  const room = end > start ? (end - start) / 4 : Math.min(timePerPixel() * screen.width / 2, 1e6);
  return within(start - room, end + room);
}
