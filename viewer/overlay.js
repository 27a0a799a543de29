// What is drawn across the tracks: the selection, the chosen span, its waker and the critical path.

import { task } from './format.js';
import { bounds, label } from './paint.js';
import { chosen, path } from './relations.js';
import { HEAD, PATH_ROW, laneOf, layout } from './rows.js';
import { view } from './state.js';
import { stateColour, theme } from './theme.js';
import { known } from './trace.js';
import { scale, screen } from './viewport.js';

/** @import {Pen} from './paint.js' */
/** @import {Span, Waker} from './protocol.js' */
/** @import {Entry} from './result.js' */
/** @import {Row} from './rows.js' */

const SLIVER = 3;

/** @param {Row} row */
function isUncovered(row) {
  return row.fixed || row.y + row.height / 2 > layout.fixedHeight;
}

/** @param {Row[]} rows those on screen @param {string} id */
function rowOnScreen(rows, id) {
  return rows.filter((row) => row.track?.id === id && isUncovered(row)).at(-1);
}

/** @param {Row} row */
function middleOf(row) {
  const [y, h] = laneOf(row, 0);
  return y + h / 2;
}

/** @param {Pen} pen @param {number} height */
export function paintRanges(pen, height) {
  const xOf = scale();
  for (const range of [view.range, view.mark].filter((ends) => ends.length)) {
    const [x, w] = bounds(xOf(range[0]), xOf(range[1]));
    if (xOf(range[1]) < 0) continue;
    pen.fillStyle = theme.wash;
    if (range === view.range) pen.fillRect(x, 0, w, height);
    pen.strokeStyle = theme.accent;
    pen.setLineDash(range === view.mark ? [4, 3] : []);
    pen.strokeRect(x + 0.5, -2, w - 1 || 0.01, height + 4);
  }
  pen.setLineDash([]);
}

/**
 * From the waker's own row, or its CPU's; if neither is on screen, from just beside the span.
 * @param {Pen} pen @param {Row[]} rows @param {Row} row @param {Span} span @param {Waker} waker
 */
function paintWaker(pen, rows, row, span, waker) {
  const xOf = scale();
  const { file, kind } = known.tracks.get(view.track) ?? {};
  const [thread, cpu] = [`${file}.state.${waker.pid}`, `${file}.run.${waker.cpu}`];
  const places = waker.interrupt ? [`${file}.irq.${waker.cpu}`, cpu]
    : kind === 'run' ? [cpu, thread] : [thread, cpu];
  const source = places.map((id) => rowOnScreen(rows, id)).find(Boolean);
  const near = (/** @type {number} */ x) => Math.min(Math.max(x, -1e4), 1e4);
  const [x0, x1] = [waker.time, Math.max(span.start, waker.time)].map(xOf).map(near);
  const middle = middleOf(row);
  const y0 = source ? middleOf(source) : middle + (middle > 50 ? -36 : 36);
  const side = y0 > middle ? 1 : -1;
  const y1 = middle + (side * laneOf(row, 0)[1]) / 2;
  const half = (y0 + y1) / 2;
  const bow = Math.min(x0, x1 - Math.min(Math.abs(y0 - y1) / 6, 24));
  const line = new Path2D(`M${x0} ${y0}C${bow} ${half} ${x1} ${half} ${x1} ${y1}`
    + `m-4 ${side * 7}l4 ${-side * 7}l4 ${side * 7}`);
  line.moveTo(x0 + 2, y0);
  line.arc(x0, y0, 2, 0, 2 * Math.PI);
  for (const [colour, width] of /** @type {const} */ ([[theme.paper, 4], [theme.ink, 1.5]])) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke(line);
  }
  if (source) return;
  const text = waker.interrupt ?? task(waker.comm, waker.pid);
  pen.fillStyle = theme.ink;
  pen.fillRect(x0 + 6, y0 - 8, pen.measureText(text).width + 10, 16);
  pen.fillStyle = theme.paper;
  pen.fillText(text, x0 + 11, y0);
}

/** @param {Pen} pen @param {Row[]} rows */
export function paintChosen(pen, rows) {
  const { span } = chosen;
  const row = rowOnScreen(rows, view.track);
  const xOf = scale();
  if (!span || !row) return;
  const [x, w] = bounds(xOf(span.start), xOf(span.end));
  const [y, h] = laneOf(row, span.depth);
  pen.save();
  Object.assign(pen, { strokeStyle: theme.ink, lineWidth: 2 });
  if (xOf(span.end) >= 0 && y < row.y + row.height - 1) pen.strokeRect(x - 1, y, w + 1, h);
  if (span.waker) paintWaker(pen, rows, row, span, span.waker);
  pen.restore();
}

/**
 * Segments that are alike are joined, over the slivers between them.
 * @param {Pen} pen @param {Row} row @param {Entry[]} segments
 */
function paintSegments(pen, row, segments) {
  const xOf = scale();
  const [y, h] = laneOf(row, 0);
  const isSliver = (/** @type {Entry} */ step) => xOf(step.end) - xOf(step.start) < SLIVER;
  /** @type {Entry[]} */
  const joined = [];
  for (const step of segments.filter((each) => !isSliver(each))) {
    const last = joined.at(-1);
    const near = last && xOf(step.start) - xOf(last.end) < 4 * SLIVER;
    if (near && last.sentence === step.sentence) last.end = step.end;
    else joined.push({ ...step });
  }
  for (const step of [...segments.filter(isSliver), ...joined]) {
    const [x, w] = bounds(xOf(step.start), xOf(step.end));
    pen.fillStyle = stateColour(step.state);
    pen.fillRect(x, y, w, h);
    if (w > 60) label(pen, step.sentence, x, y + h / 2, w);
  }
}

/** A line follows the path from task to task, and marks the CPUs that it was on or waited for. */
export function paintPath(/** @type {Pen} */ pen, /** @type {Row[]} */ rows) {
  const xOf = scale();
  const own = rows.find((row) => row.key === PATH_ROW);
  const segments = path.segments.filter((s) => xOf(s.end) >= 0 && xOf(s.start) <= screen.width);
  /** The lower edge of each track on screen. */
  const edges = new Map(rows.filter(isUncovered).map((row) => [row.track?.id, row.y + HEAD - 2]));
  const line = new Path2D();
  let joined = false;
  if (own) paintSegments(pen, own, segments);
  for (const { start, end, pid, cpu } of segments) {
    const [x, w] = bounds(xOf(start), xOf(end));
    const [y, cpuY] = [`state.${pid}`, `run.${cpu}`].map((id) => edges.get(`${view.why[0]}.${id}`));
    if (y) {
      line[joined ? 'lineTo' : 'moveTo'](x, y);
      line.lineTo(x + w, y);
    }
    joined = Boolean(y);
    pen.fillStyle = theme.path;
    if (cpuY) pen.fillRect(x, cpuY - 1, w, 2);
  }
  pen.save();
  Object.assign(pen, { strokeStyle: theme.path, lineWidth: 2, lineJoin: 'round' }).stroke(line);
  pen.restore();
}
