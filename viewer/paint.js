// Drawing one track.

import { count } from './format.js';
import { laneOf } from './rows.js';
import { SPAN_INK, nameColour, stateColour, taskColour, theme } from './theme.js';
import { scale, screen, shown, timePerPixel } from './viewport.js';

/** @import {Step} from './protocol.js' */
/** @import {Row} from './rows.js' */
/** @import {Tile} from './tiles.js' */
/** @typedef {CanvasRenderingContext2D} Pen */

const NARROWEST_LABEL = 26;
const HATCH_GAP = 7;
const MARK_WIDTH = 2;

/**
 * The left and width of a span, cut to the screen. It has a pixel at least.
 * @param {number} left
 * @param {number} right
 */
export function bounds(left, right) {
  const x = Math.round(Math.max(left, -4));
  return [x, Math.max(Math.round(Math.min(right, screen.width + 4)) - x, 1)];
}

/** @param {Pen} pen @param {string} text @param {number} x @param {number} y @param {number} w */
export function label(pen, text, x, y, w) {
  const room = w + Math.min(x, 0) - 8;
  let fitting = text;
  for (let n = text.length, width; n > 0 && (width = pen.measureText(fitting).width) > room;) {
    n = Math.min(n - 1, Math.floor((n * room) / width));
    fitting = n > 3 ? `${text.slice(0, n)}…` : '';
  }
  pen.fillStyle = SPAN_INK;
  pen.fillText(fitting, Math.max(x, 0) + 4, y + 0.5);
}

/** @param {string} kind @param {string} name @param {number} pid */
export function colourOf(kind, name, pid) {
  if (kind === 'run') return taskColour(pid);
  if (kind === 'state') return stateColour(name);
  if (kind === 'idle') return theme.idle;
  if (kind === 'irq') return theme.interrupted;
  if (kind === 'lost') return theme.lost;
  return kind.endsWith('events') ? theme.faint : nameColour(name);
}

/** @param {Pen} pen @param {Row} row @param {string} kind @param {Tile} tile */
function paintSpans(pen, row, kind, { items, names }) {
  const [from, to] = shown();
  const xOf = scale();
  const lanes = row.track?.depth ?? 1;
  // The briefest come last, so that a rare one is not covered.
  const visible = items.filter((item) => item[1] >= from && item[0] <= to && item[2] < lanes)
    .sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
  for (const [start, end, depth, index, pid, many, busy] of visible) {
    const name = names[index];
    const [x, w] = bounds(xOf(start), xOf(end));
    const [y, h] = laneOf(row, depth);
    pen.fillStyle = colourOf(kind, name, pid);
    if (kind === 'state' && name === 'sleeping') {
      pen.fillRect(x, y + h / 2 - 1, w, 2);
      if (many === 1) continue;
      // Between those sleeps it ran.
      pen.fillStyle = theme.running;
      pen.globalAlpha = 0.4;
    } else if (many > 1) {
      pen.globalAlpha = 0.55 + 0.45 * Math.min(busy / (end - start || 1), 1);
    }
    pen.fillRect(x, y, w > 4 && many === 1 ? w - 1 : w, h);
    pen.globalAlpha = 1;
    if (w >= NARROWEST_LABEL && many === 1) label(pen, name, x, y + h / 2, w);
  }
}

/** Ticks, the taller the more they stand for. @param {Pen} pen @param {Row} row */
function paintMarks(pen, row, /** @type {string} */ kind, /** @type {Tile} */ tile) {
  const xOf = scale();
  const [y, h] = laneOf(row, 0);
  const perPixel = timePerPixel();
  const mixed = kind.endsWith('events');
  for (const [start, end, , index, pid, many] of tile.items) {
    if (xOf(end) < -MARK_WIDTH || xOf(start) > screen.width) continue;
    const [x, w] = bounds(Math.min(xOf(start), screen.width - 1), xOf(end));
    const density = many / Math.max((end - start) / perPixel, 1);
    const height = mixed ? Math.min(h * (0.45 + Math.log10(density + 1) / 4), h) : h;
    pen.fillStyle = colourOf(kind, tile.names[index], pid);
    pen.globalAlpha = mixed ? 0.7 : 1;
    pen.fillRect(x, y + h - height, mixed ? w : Math.max(w, MARK_WIDTH), height);
  }
  pen.globalAlpha = 1;
}

/** @param {Pen} pen @param {Row} row @param {Tile} tile */
function paintCounter(pen, row, { steps, until }) {
  const [from, to] = shown();
  const xOf = scale();
  const endOf = (/** @type {number} */ i) => steps[i + 1]?.[0] ?? Math.min(until, to);
  const visible = steps.flatMap((step, i) => (endOf(i) >= from && step[0] <= to ? [i] : []));
  const least = visible.reduce((value, i) => Math.min(value, steps[i][2]), 0);
  const most = visible.reduce((value, i) => Math.max(value, steps[i][3]), 0);
  const bottom = row.y + row.height - 2;
  const yOf = (/** @type {number} */ value) =>
    Math.round(bottom - ((value - least) / (most - least || 1)) * (row.height - 6));
  for (const i of visible) {
    const [start, end, low, high, last] = steps[i];
    const [x, w] = bounds(xOf(start), xOf(endOf(i)));
    pen.fillStyle = theme.wash;
    pen.fillRect(x, yOf(last), w, yOf(0) - yOf(last));
    pen.fillStyle = theme.accent;
    pen.fillRect(x, yOf(last), w, 1);
    const before = steps[i - 1]?.[4] ?? last;
    const [top, base] = [yOf(Math.max(high, before)), yOf(Math.min(low, before))];
    const changing = bounds(xOf(start), xOf(end))[1];
    pen.globalAlpha = changing > 1 ? 0.55 : 1;
    pen.fillRect(x, top, changing, base - top + 1);
    pen.globalAlpha = 1;
  }
  if (!visible.length) return;
  const text = least ? `${count(least)} to ${count(most)}` : count(most);
  pen.globalAlpha = 0.85;
  pen.fillStyle = theme.paper;
  pen.fillRect(0, row.y + 2, pen.measureText(text).width + 8, 14);
  pen.globalAlpha = 1;
  pen.fillStyle = theme.faint;
  pen.fillText(text, 4, row.y + 10);
}

/** @param {Pen} pen @param {Row} row @param {Tile} losses */
export function paintLosses(pen, row, losses) {
  const xOf = scale();
  if (!losses.items.length) return;
  pen.save();
  pen.beginPath();
  for (const [start, end] of losses.items) {
    if (xOf(end) < 0 || xOf(start) > screen.width) continue;
    const [x, w] = bounds(xOf(start), xOf(end));
    pen.rect(x, row.y, Math.max(w, 3), row.height);
  }
  pen.clip();
  pen.fillStyle = pen.strokeStyle = theme.lost;
  pen.globalAlpha = 0.1;
  pen.fill();
  pen.globalAlpha = 0.6;
  pen.beginPath();
  for (let x = -(row.y % HATCH_GAP); x < screen.width + row.height; x += HATCH_GAP) {
    pen.moveTo(x, row.y);
    pen.lineTo(x - row.height, row.y + row.height);
  }
  pen.stroke();
  pen.restore();
}

/** @param {Pen} pen @param {Row} row @param {Tile} tile */
export function paintTrack(pen, row, tile) {
  if (!row.track || row.track.kind === 'lost') return;
  if (row.track.shape === 'counter') paintCounter(pen, row, tile);
  else (row.track.shape === 'marks' ? paintMarks : paintSpans)(pen, row, row.track.kind, tile);
}
