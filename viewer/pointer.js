// The mouse on the tracks and the axis.

import { $, drag, fill, make } from './dom.js';
import { count, counted, duration, task, timestamp } from './format.js';
import { path } from './relations.js';
import { PATH_ROW, laneHeight, layout } from './rows.js';
import { go, nudge, view } from './state.js';
import { tiles } from './tiles.js';
import { lossesOf, scrollTop, visibleRows } from './timeline.js';
import { around, pan, scale, screen, timeAt, timePerPixel, zoom } from './viewport.js';

/** @import {Item} from './protocol.js' */
/** @import {Row} from './rows.js' */

const REACH = 4;
const ZOOM_PER_PIXEL = 0.0025;

/** @param {number} y */
function rowAt(y) {
  return visibleRows().filter((row) => y >= row.y && y < row.y + row.height).at(-1);
}

/** The item under the pointer, or else the nearest. @param {string} id @param {number} x */
function itemAt(id, x, depth = 0) {
  const xOf = scale();
  let [found, least] = [/** @type {Item | undefined} */ (undefined), REACH];
  for (const item of tiles.get(id)?.items ?? []) {
    const [left, right] = [xOf(item[0]), xOf(item[1])];
    // A sliver wins over the long span that it touches.
    const distance = Math.max(left - x, x - right, 0) + (right - left > REACH ? 1.5 : 0);
    if (item[2] === depth && distance <= least) [found, least] = [item, distance];
  }
  return found;
}

/** @param {MouseEvent} event */
function under({ offsetX: x, offsetY: y }) {
  const row = rowAt(y);
  if (!row?.track) return { row };
  const lane = row.track.depth > 1 ? Math.floor((y - row.y - 1) / laneHeight(row.track)) : 0;
  return { row, item: itemAt(row.track.id, x, lane) };
}

/** @param {Row} row @param {Item} item @param {number} time one near it */
export function choose(row, [start, end, depth, , , many], time) {
  const at = many > 1 ? [Math.min(Math.max(time, start), end), depth, end - start]
    : [(start + end) / 2, depth, 0];
  layout.cursor = row.key;
  go({ track: row.track?.id, at: at.map(Math.floor), mark: [], tab: 'details' });
}

/** The lines of the tooltip. @param {MouseEvent} event @returns {string[]} */
function describe(event) {
  const { row, item } = under(event);
  const time = timeAt(event.offsetX);
  if (row?.key === PATH_ROW) {
    const segment = path.segments.find(({ start, end }) => start <= time && time < end);
    return segment ? [segment.sentence, duration(segment.duration)] : [];
  }
  const tile = row?.track && tiles.get(row.track.id);
  if (!row || !tile) return [];
  const step = tile.steps.filter(([start]) => start <= time + timePerPixel()).at(-1);
  if (step) {
    const varies = step[2] !== step[3] && step[1] >= time - timePerPixel();
    return [varies ? `${count(step[2])} to ${count(step[3])}` : count(step[4]), timestamp(time)];
  }
  if (!item) return itemAt(lossesOf(row), event.offsetX) ? ['Events were lost here'] : [];
  const [start, end, , index, pid, many, busy] = item;
  const name = row.track?.kind === 'run' ? task(tile.names[index], pid) : tile.names[index];
  const marks = row.track?.shape === 'marks';
  if (many === 1) return [name, marks ? timestamp(start) : duration(end - start)];
  if (marks) return [counted(many, row.track?.kind === 'sample' ? 'sample' : 'event')];
  return [`${name} and ${count(many - 1)} more`, `${duration(busy)} in all`];
}

/** @param {PointerEvent} event */
function hover(event) {
  const [first, second] = event.buttons ? [] : describe(event);
  const tooltip = $('tooltip');
  screen.pointer = event.offsetX;
  tooltip.hidden = !first;
  $('canvas').style.cursor = first ? 'pointer' : '';
  fill(tooltip, [make('div', '', first), make('div', 'faint', second)]);
  tooltip.style.left = `${Math.min(event.x + 14, innerWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${event.y + 16}px`;
}

/** @param {PointerEvent} press */
function dragToPan(press) {
  const top = scrollTop();
  let { x } = press;
  press.preventDefault();
  drag(press, (event) => {
    pan(x - event.x);
    x = event.x;
    nudge({ top: String(Math.round(Math.max(top + press.y - event.y, 0))) });
  });
}

/** A press on an end of the selection moves that end. @param {PointerEvent} press */
function dragToSelect(press) {
  const held = view.range.findIndex((time) => Math.abs(scale()(time) - press.offsetX) < REACH);
  const anchor = held < 0 ? timeAt(press.offsetX) : view.range[1 - held];
  const { row, item } = press.target === $('canvas') ? under(press) : {};
  let range = view.range;
  drag(press, (event) => {
    range = [anchor, timeAt(event.offsetX)].map(Math.round).sort((a, b) => a - b);
    nudge({ range });
  }, (dragged) => {
    const aboutOneThing = ['summary', 'details'].includes(view.tab);
    if (dragged) nudge({ range, tab: aboutOneThing ? 'cpu' : view.tab });
    else if (row && item) choose(row, item, anchor);
    else go({ track: '', at: [], mark: [], range: [] });
  });
}

/** @param {WheelEvent} event */
function wheel(event) {
  const unit = event.deltaMode ? 16 : 1;
  const [across, down] = [event.deltaX * unit, event.deltaY * unit];
  if (event.shiftKey || Math.abs(across) > Math.abs(down)) pan(across || down);
  else if (event.currentTarget === $('overview')) zoom(Math.exp(down * ZOOM_PER_PIXEL));
  else if (event.ctrlKey || event.metaKey || event.currentTarget === $('axis')) {
    zoom(Math.exp(down * ZOOM_PER_PIXEL), event.offsetX);
  } else return;
  event.preventDefault();
}

export function startPointer() {
  for (const node of [$('canvas'), $('axis'), $('overview')]) {
    node.addEventListener('wheel', wheel, { passive: false });
  }
  for (const node of [$('canvas'), $('axis')]) {
    node.onpointerdown = (press) => {
      if (press.shiftKey || press.button === 1 || press.pointerType === 'touch') dragToPan(press);
      else if (!press.button) dragToSelect(press);
    };
  }
  $('canvas').onpointermove = hover;
  $('canvas').onpointerleave = () => {
    screen.pointer = null;
    $('tooltip').hidden = true;
  };
  $('canvas').ondblclick = (event) => {
    const { item } = under(event);
    if (item) go({ show: around(item[0], item[1]) });
  };
  for (const type of ['wheel', 'keydown', 'pointerdown']) {
    addEventListener(type, () => ($('tooltip').hidden = true));
  }
}
