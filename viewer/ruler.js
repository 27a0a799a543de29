// The overview strip and the time axis.

import { $, drag, surface } from './dom.js';
import { absolute, duration, timestamp } from './format.js';
import { bounds } from './paint.js';
import { go, view } from './state.js';
import { theme } from './theme.js';
import { TileCache } from './tiles.js';
import { extent, trace } from './trace.js';
import { moveTo, scale, screen, shown, timePerPixel } from './viewport.js';

const TICK_GAP = 130;
const BAR = 3;
const GRIP = 6;
const activity = new TileCache();

/** Round readings of the clock, and how many decimals tell them apart. */
export function ticks() {
  const [from, to] = shown();
  const least = Math.max(timePerPixel() * TICK_GAP, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const times = [];
  for (let t = Math.round(from) - Number(absolute(from) % BigInt(step)); t <= to; t += step) {
    if (t >= from) times.push(t);
  }
  return { times, decimals: Math.max(9 - Math.floor(Math.log10(step)), 0) };
}

export function paintAxis() {
  const { pen, width, height } = surface($('axis'));
  const { times, decimals } = ticks();
  const xOf = scale();
  for (const time of times) {
    pen.fillStyle = theme.line;
    pen.fillRect(Math.round(xOf(time)), 8, 1, height);
    pen.fillStyle = theme.faint;
    pen.fillText(timestamp(time, decimals) + (trace.ticks ? '' : ' s'), xOf(time) + 5, 17);
  }
  const [from, to] = view.range;
  if (!view.range.length || xOf(to) < 0 || xOf(from) > width) return;
  const [x, w] = bounds(xOf(from), xOf(to));
  const text = duration(to - from);
  const room = pen.measureText(text).width + 14;
  const beside = x + w + room + 4 < width ? x + w + 4 : x - room - 4;
  const left = w > room + 8 ? x + (w - room) / 2 : beside;
  pen.fillStyle = theme.accent;
  pen.fillRect(x, height - 3, w, 3);
  for (const end of [x, x + w - 1]) pen.fillRect(end, 8, 1, height);
  pen.beginPath();
  pen.roundRect(left, 7, room, 17, 4);
  pen.fill();
  pen.fillStyle = theme.paper;
  pen.fillText(text, left + 7, 16);
}

/** @param {number} time */
function overviewX(time) {
  const [first, last] = extent();
  return ((time - first) / (last - first)) * screen.width;
}

/** @returns {boolean} whether it has all that it needs */
export function paintOverview() {
  const { pen, width, height } = surface($('overview'));
  const whole = activity.want(['activity'], extent(), width);
  const bars = new Float64Array(Math.ceil(width / BAR));
  const barOf = (/** @type {number} */ time) =>
    Math.min(Math.max(Math.floor(overviewX(time) / BAR), 0), bars.length - 1);
  for (const [start, end, , , , many] of activity.get('activity')?.items ?? []) {
    const [first, last] = [barOf(start), barOf(end)];
    for (let i = first; i <= last; i++) bars[i] += many / (last - first + 1);
  }
  const most = Math.max(...bars);
  const [x, w] = bounds(overviewX(shown()[0]), overviewX(shown()[1]));
  pen.fillStyle = theme.paper;
  pen.fillRect(x, 0, w, height);
  bars.forEach((many, i) => {
    const tall = many && 1 + (height - 6) * Math.sqrt(many / most);
    pen.fillStyle = (i + 1) * BAR > x && i * BAR < x + w ? theme.accent : theme.unknown;
    pen.globalAlpha = 0.6;
    pen.fillRect(i * BAR, height - 1 - tall, BAR - 1, tall);
  });
  pen.globalAlpha = 1;
  pen.fillStyle = theme.line;
  pen.fillRect(0, height - 1, width, 1);
  pen.fillStyle = pen.strokeStyle = theme.accent;
  if (w < width) {
    pen.strokeRect(x + 0.5, 0.5, w - 1, height - 1);
    for (const end of [x - 2, x + w - 2]) pen.fillRect(end, height / 2 - 7, 4, 14);
  }
  return whole;
}

/** Moves the window or one of its ends, or draws a new one. @param {PointerEvent} press */
function dragOverview(press) {
  const [first, last] = extent();
  const [from, to] = shown();
  const timeOf = (/** @type {PointerEvent} */ event) =>
    first + Math.min(Math.max(event.offsetX / screen.width, 0), 1) * (last - first);
  const pressed = timeOf(press);
  const zoomed = to - from < last - first;
  const near = (/** @type {number} */ time) => Math.abs(overviewX(time) - press.offsetX) < GRIP;
  const slides = zoomed && (near(from) ? near(to) : !near(to) && pressed > from && pressed < to);
  const anchor = zoomed && near(from) ? to : zoomed && near(to) ? from : pressed;
  drag(press, (event) => {
    const time = timeOf(event);
    if (slides) moveTo(from + time - pressed, to + time - pressed);
    else moveTo(Math.min(anchor, time), Math.max(anchor, time));
  }, (dragged) => {
    if (!dragged) moveTo(pressed - (to - from) / 2, pressed + (to - from) / 2);
  });
}

$('overview').onpointerdown = dragOverview;
$('overview').ondblclick = () => go({ show: [] });
