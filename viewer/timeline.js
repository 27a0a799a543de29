// The timeline: lays out the rows, asks for those on screen, and draws them once a frame.

import { $, surface } from './dom.js';
import { duration } from './format.js';
import { showLabels } from './labels.js';
import { paintChosen, paintPath, paintRanges } from './overlay.js';
import { paintLosses, paintTrack } from './paint.js';
import { path } from './relations.js';
import { layOut, layout, rowsOnScreen } from './rows.js';
import { paintAxis, paintOverview, ticks } from './ruler.js';
import { nudge, onChange, view, whenChanged } from './state.js';
import { theme } from './theme.js';
import { tiles } from './tiles.js';
import { known, trace } from './trace.js';
import { scale, screen, shown } from './viewport.js';

/** @import {Pen} from './paint.js' */
/** @import {Row} from './rows.js' */

const scroller = $('tracks');
let frame = 0;
/** Where the last frame left the scroll bar. */
let scrolled = 0;

/** Brings `layout` up to date. */
export const arrange = whenChanged(
  () => [known.edition, view.search, view.fold, view.pin, view.counter, path.delay,
    scroller.clientHeight],
  () => layOut(scroller.clientHeight));

/** How far the rows can be scrolled. */
function overflow() {
  return Math.max(layout.height + layout.fixedHeight - scroller.clientHeight, 0);
}

export function scrollTop() {
  return Math.min(Math.max(Number(view.top) || 0, 0), overflow());
}

export function visibleRows() {
  return rowsOnScreen(scrollTop(), scroller.clientHeight);
}

/** The track whose lost events touch this row. @param {Row} row */
export function lossesOf({ track }) {
  const id = `${track?.file}.lost.${track?.cpu}`;
  return track?.pid === undefined && known.tracks.has(id) ? id : '';
}

/** @param {Pen} pen @param {Row} row @param {number[]} grid */
function paintRow(pen, row, grid) {
  pen.fillStyle = row.level === 'group' ? theme.chrome : theme.paper;
  pen.fillRect(0, row.y, screen.width, row.height);
  pen.fillStyle = theme.grid;
  for (const x of grid) pen.fillRect(x, row.y, 1, row.height);
  pen.fillStyle = row.level === 'group' ? theme.line : theme.grid;
  if (row.level !== 'part') pen.fillRect(0, row.y, screen.width, 1);
  const [tile, losses] = [row.track?.id ?? '', lossesOf(row)].map((id) => tiles.get(id));
  if (tile) paintTrack(pen, row, tile);
  if (losses) paintLosses(pen, row, losses);
}

/** Veils the part that the index has not reached. @param {Pen} pen @param {number} height */
function paintUnindexed(pen, height) {
  const x = Math.max(scale()(trace.indexed), 0);
  if (trace.progress >= 1 || x > screen.width) return;
  pen.globalAlpha = 0.15;
  pen.fillStyle = theme.unknown;
  pen.fillRect(x, 0, screen.width - x, height);
  pen.globalAlpha = 1;
}

function paint() {
  frame = 0;
  arrange();
  $('spacer').style.height = `${overflow()}px`;
  if (Math.abs(scroller.scrollTop - scrollTop()) >= 1) scroller.scrollTop = scrollTop();
  scrolled = scroller.scrollTop;
  const { pen, width, height } = surface($('canvas'));
  screen.width = Math.max(width, 1);
  const rows = visibleRows();
  const ids = rows.flatMap((row) => [row.track?.id ?? '', lossesOf(row)]).filter(Boolean);
  const whole = tiles.want(ids, shown(), screen.width);
  const grid = ticks().times.map(scale()).map(Math.round);
  for (const row of rows) paintRow(pen, row, grid);
  pen.fillStyle = theme.unknown;
  if (layout.fixedHeight) pen.fillRect(0, layout.fixedHeight - 2, width, 2);
  if (!rows.length && trace.progress >= 1) {
    pen.fillStyle = theme.faint;
    pen.fillText(view.search ? 'No track matches the search.' : 'There are no events.', 16, 24);
  }
  paintUnindexed(pen, height);
  paintRanges(pen, height);
  paintChosen(pen, rows);
  paintPath(pen, rows);
  paintAxis();
  showLabels(rows);
  $('shown').textContent = duration(shown()[1] - shown()[0]);
  scroller.ariaBusy = String(!(paintOverview() && whole && trace.progress >= 1));
}

function repaint() {
  scroller.ariaBusy = 'true';
  frame ||= requestAnimationFrame(paint);
}

/** The `top` at which a row is on screen, which is the present one if it can be. */
export function topFor(/** @type {Row} */ row, centred = false) {
  const room = scroller.clientHeight - layout.fixedHeight;
  const top = scrollTop();
  const least = Math.min(row.y + row.height - room, row.y);
  if (row.fixed || (top >= least && top <= row.y)) return String(top);
  const wanted = centred ? row.y - room / 2 : top;
  return String(Math.round(Math.max(Math.min(wanted, row.y), least, 0)));
}

export function startTimeline() {
  onChange(repaint);
  new ResizeObserver(repaint).observe(scroller);
  scroller.onscroll = () => {
    if (scroller.scrollTop !== scrolled) nudge({ top: String(scroller.scrollTop | 0) }, false);
  };
}
