// The keys that index.html lists under help.

import { openCounters } from './counters.js';
import { $ } from './dom.js';
import { toggleFold, togglePin } from './labels.js';
import { openTab } from './panel.js';
import { choose } from './pointer.js';
import { chosen } from './relations.js';
import { layout } from './rows.js';
import { go, nudge, view } from './state.js';
import { explainChosen } from './tab-details.js';
import { tiles } from './tiles.js';
import { topFor, visibleRows } from './timeline.js';
import { around, pan, screen, shown, zoom } from './viewport.js';

/** @import {Row} from './rows.js' */

/** What a key does in so many seconds. By place, as in a game. @type {Record<string, Function>} */
const MOTIONS = {
  KeyW: (/** @type {number} */ seconds) => zoom(Math.exp(-3 * seconds)),
  KeyS: (/** @type {number} */ seconds) => zoom(Math.exp(3 * seconds)),
  KeyA: (/** @type {number} */ seconds) => pan(-screen.width * seconds),
  KeyD: (/** @type {number} */ seconds) => pan(screen.width * seconds),
};
const TAP_SECONDS = 0.07;
/** The motion keys that are down, and up to when each has acted. @type {Map<string, number>} */
const held = new Map();
let frame = 0;

/** @param {number} now */
function glide(now) {
  for (const [code, since] of held) {
    if (now <= since) continue;
    MOTIONS[code](Math.min((now - since) / 1000, 0.1));
    held.set(code, now);
  }
  frame = held.size && requestAnimationFrame(glide);
}

/** @param {(row: Row) => void} action */
function atCursor(action) {
  const row = [...layout.fixed, ...layout.rows].find(({ key }) => key === layout.cursor);
  if (row) action(row);
}

/** @param {number} by */
function moveCursor(by) {
  const rows = [...layout.fixed, ...layout.rows];
  const at = rows.findIndex(({ key }) => key === layout.cursor);
  const row = at < 0 ? rows.find(({ key }) => key === visibleRows()[0].key) : rows[at + by];
  if (!row) return;
  layout.cursor = row.key;
  nudge({ top: topFor(row) }, false);
}

/** Chooses the row's next span on screen, in the order of their starts. @param {number} by */
function stepSpan(by) {
  atCursor((row) => {
    const [from, to] = shown();
    const items = (tiles.get(row.track?.id ?? '')?.items ?? [])
      .filter((item) => item[1] >= from && item[0] <= to)
      .sort((a, b) => by * (a[0] - b[0] || a[2] - b[2]));
    const [time, depth] = view.track === row.track?.id ? view.at : [];
    const now = items.map((each) => each[2] === depth && each[0] <= time && time <= each[1])
      .lastIndexOf(true);
    if (items[now + 1]) choose(row, items[now + 1], items[now + 1][0]);
  });
}

function fit() {
  const { span } = chosen;
  const [start, end] = span ? [span.start, span.end] : [...view.range, ...view.mark];
  if (start !== undefined) go({ show: around(start, end) });
}

function drop() {
  if (view.track || view.mark.length) go({ track: '', at: [], mark: [] });
  else go(view.why.length ? { why: [] } : { range: [] });
}

export function showHelp() {
  /** @type {HTMLDialogElement} */ ($('help')).showModal();
}

/** @type {Record<string, () => void>} */
const ANYWHERE = {
  '?': showHelp,
  '/': () => $('search').focus(),
  0: () => go({ show: [] }),
  c: openCounters,
  f: fit,
  m: () => go({
    range: chosen.span ? [chosen.span.start, chosen.span.end] : shown().map(Math.round),
  }),
  p: () => atCursor(togglePin),
  y: explainChosen,
  escape: drop,
};

/** @type {Record<string, () => void>} */
const ON_TRACKS = {
  arrowup: () => moveCursor(-1),
  arrowdown: () => moveCursor(1),
  arrowleft: () => stepSpan(-1),
  arrowright: () => stepSpan(1),
  enter: () => atCursor(toggleFold),
};

/** @param {KeyboardEvent} event */
function press(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const key = event.key.toLowerCase();
  const altGraph = event.getModifierState('AltGraph');
  if (document.querySelector('dialog[open]') || event.metaKey) return;
  if ((event.ctrlKey || event.altKey) && !altGraph) return;
  if (target.matches('input, textarea, select')) {
    if (key === 'escape' || (key === 'enter' && target.id === 'search')) $('tracks').focus();
    return;
  }
  const onTracks = target === $('tracks') || target === document.body;
  const action = ANYWHERE[key] ?? (onTracks ? ON_TRACKS[key] : undefined);
  if (event.code in MOTIONS) {
    if (held.has(event.code)) return;
    MOTIONS[event.code](TAP_SECONDS);
    held.set(event.code, performance.now() + TAP_SECONDS * 1000);
    frame ||= requestAnimationFrame(glide);
  } else if (action) action();
  else if (/^[1-9]$/.test(key)) openTab(Number(key) - 1);
  else return;
  event.preventDefault();
}

export function startKeyboard() {
  addEventListener('keydown', press);
  addEventListener('keyup', (event) => held.delete(event.code));
  addEventListener('blur', () => held.clear());
}
