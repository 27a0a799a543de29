// The rows of the timeline: groups, the CPUs, threads and devices in them, and their tracks.

import { counted } from './format.js';
import { path } from './relations.js';
import { view } from './state.js';
import { known, trace } from './trace.js';

/** @import {Track} from './protocol.js' */
/**
 * An owner's row shows its first track, and opens to its other parts.
 * @typedef {object} Row
 * @property {string} key
 * @property {'group' | 'owner' | 'part'} level
 * @property {string} label
 * @property {string} detail
 * @property {number} height
 * @property {number} y among the fixed rows, or among the others
 * @property {Track} [track]
 * @property {boolean} [open] unset if it has nothing to open
 * @property {boolean} [fixed] it does not scroll
 */

export const PATH_ROW = 'path';
export const HEAD = 23;
const LANE = 17;
const IRQ_LANE = 12;
const THIN = 16;
const COUNTER = 36;
const MOST_OPEN_CPUS = 16;
const MOST_PATH_TASKS = 6;
/** @type {Record<string, string>} */
const TITLES = {
  run: 'tasks', irq: 'interrupts', idle: 'idle state', syscall: 'system calls',
  function: 'functions', marker: 'markers', sample: 'samples', lost: 'lost events',
  block: 'requests', 'task-events': 'events',
};

export const layout = {
  /** @type {Row[]} */
  fixed: [],
  /** @type {Row[]} */
  rows: [],
  fixedHeight: 0,
  height: 0,
  /** The key of the row that the keys act on. */
  cursor: '',
};

/** @type {Map<string, {label: string, file: number, owners: Track[][]}>} */
let groups = new Map();
let groupedEdition = -1;

/** @param {Track} track */
export function titleOf(track) {
  return TITLES[track.kind] ?? track.kind;
}

/** @param {Track} track */
export function laneHeight(track) {
  return track.kind === 'irq' ? IRQ_LANE : LANE;
}

/** @param {Track} track */
function ownerKey(track) {
  return `${track.file}.${track.pid ?? track.owner}`;
}

/** A process with one thread needs no heading of its own. */
function regroup() {
  /** @type {Map<string, Map<string, Track[]>>} */
  const given = new Map();
  for (const track of known.tracks.values()) {
    const key = `${track.file}/${track.group}`;
    const owners = given.get(key) ?? new Map();
    given.set(key, owners.set(ownerKey(track), [...owners.get(ownerKey(track)) ?? [], track]));
  }
  groups = new Map();
  for (const owners of given.values()) {
    for (const tracks of owners.values()) {
      const [{ file, pid, group }] = tracks;
      const label = owners.size === 1 && pid !== undefined ? 'Tasks' : group;
      const found = groups.get(`${file}/${label}`) ?? { label, file, owners: [] };
      found.owners.push(tracks);
      groups.set(`${file}/${label}`, found);
    }
  }
  // A guest's CPUs belong next to its host's.
  const rank = (/** @type {{label: string}} */ { label }) => Number(label !== 'CPUs');
  groups = new Map([...groups].sort((a, b) => rank(a[1]) - rank(b[1])));
  groupedEdition = known.edition;
}

/** @param {string} id @returns {Track | undefined} */
export function trackOf(id) {
  const field = known.tracks.has(id) ? null : known.fields.find((each) => each.id === id);
  if (!field) return known.tracks.get(id);
  const { file, event, field: owner } = field;
  return { id, file, kind: event, shape: 'counter', group: 'Counters', owner, depth: 1 };
}

/** @param {number} file */
function fileName(file) {
  return trace.files.length > 1 ? trace.files[file].role || trace.files[file].name : '';
}

/** @param {Track} track @param {Row['level']} level @returns {Row} */
function rowOf(track, level, key = track.id) {
  const least = level === 'part' ? THIN : HEAD;
  const lanes = track.depth > 1 ? track.depth * laneHeight(track) + 2 : 0;
  const height = track.shape === 'counter' ? COUNTER : Math.max(least, lanes);
  const plain = ['run', 'state', 'event'].includes(track.kind);
  const [label, detail] = level === 'part' ? [titleOf(track), '']
    : [track.owner, plain ? '' : titleOf(track)];
  return { key, level, label, detail, height, y: 0, track };
}

/** @param {Track[]} tracks @param {number} siblings */
function opensByDefault(tracks, siblings) {
  if (tracks[0].pid === undefined) return siblings <= MOST_OPEN_CPUS;
  return tracks.some((track) => track.kind !== 'state' && track.kind !== 'task-events');
}

/** The owners that have every word of the search, with those of their tracks that do. */
function searched(/** @type {Track[][]} */ owners) {
  const words = view.search.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return owners;
  const matches = (/** @type {Track} */ track) => {
    const text = `${fileName(track.file)} ${track.group} ${track.owner} ${titleOf(track)}`;
    return words.every((word) => text.toLowerCase().includes(word));
  };
  return owners.map((tracks) => tracks.filter(matches)).filter((tracks) => tracks.length);
}

/**
 * Shut, an owner shows the first lane of its first track.
 * @param {Track[]} tracks @param {boolean} usual @param {Set<string>} folded
 */
function ownerRows([first, ...parts], usual, folded) {
  if (!parts.length && first.depth === 1) return [rowOf(first, 'owner')];
  const open = usual !== folded.has(first.id);
  if (!open) return [{ ...rowOf({ ...first, depth: 1 }, 'owner'), open }];
  return [{ ...rowOf(first, 'owner'), open }, ...parts.map((track) => rowOf(track, 'part'))];
}

function scrollingRows() {
  const folded = new Set(view.fold);
  const counters = view.counter.flatMap((id) => trackOf(id) ?? []).map((track) => [track]);
  /** @type {Row[]} */
  const rows = [];
  const all = new Map([['counters', { label: 'Counters', file: -1, owners: counters }], ...groups]);
  for (const [key, { label, file, owners }] of all) {
    const found = searched(owners);
    if (!found.length) continue;
    const open = !folded.has(key) || Boolean(view.search);
    const size = found[0][0].pid === undefined ? found.length : counted(found.length, 'thread');
    const detail = [size, file >= 0 && fileName(file)].filter(Boolean).join(', ');
    rows.push({ key, level: 'group', label, detail, height: HEAD, y: 0, open });
    for (const tracks of open ? found : []) {
      rows.push(...ownerRows(tracks, opensByDefault(tracks, found.length), folded));
    }
  }
  return rows;
}

/** The critical path and the tasks on it, which may lie far apart, and then the pinned tracks. */
function topRows() {
  const steps = path.delay ? [path.delay, ...path.causes] : [];
  const onPath = [...new Set(steps.map(({ pid }) => `${view.why[0]}.state.${pid}`))]
    .slice(0, MOST_PATH_TASKS);
  const tracks = [...new Set([...onPath, ...view.pin])].flatMap((id) => trackOf(id) ?? []);
  const rows = tracks.map((track) => rowOf(track, 'owner', `top.${track.id}`));
  rows.forEach((row, i) => (row.detail = `${row.detail} ${fileName(tracks[i].file)}`.trim()));
  if (!path.segments.length) return rows;
  const label = 'Critical path';
  rows.unshift({ key: PATH_ROW, level: 'group', label, detail: '', height: HEAD, y: 0 });
  return rows;
}

/** @param {Row[]} rows @returns {number} their height */
function stack(rows) {
  return rows.reduce((y, row) => (row.y = y) + row.height, 0);
}

/** @param {number} room the height of the screen, of which fixed rows may take two thirds */
export function layOut(room) {
  if (groupedEdition !== known.edition) regroup();
  const top = topRows();
  const fits = stack(top) <= (room * 2) / 3;
  layout.fixed = fits ? top.map((row) => ({ ...row, fixed: true })) : [];
  layout.rows = fits ? scrollingRows() : top.concat(scrollingRows());
  layout.fixedHeight = stack(layout.fixed);
  layout.height = stack(layout.rows);
}

/**
 * The rows on screen, with `y` as their place there. The fixed ones come last, to be drawn on top.
 * @param {number} top how far the rows are scrolled
 * @param {number} room
 */
export function rowsOnScreen(top, room) {
  const { rows, fixedHeight } = layout;
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle].y + rows[middle].height <= top) low = middle + 1;
    else high = middle;
  }
  const found = [];
  for (let i = low; i < rows.length && rows[i].y - top < room - fixedHeight; i++) {
    found.push({ ...rows[i], y: rows[i].y - top + fixedHeight });
  }
  return found.concat(layout.fixed);
}

/** What `fold` must be for this track to have a row. @param {string} id */
export function unfoldedFor(id) {
  for (const [key, { owners }] of groups) {
    const tracks = owners.find((each) => each.some((track) => track.id === id));
    if (!tracks) continue;
    const head = tracks[0].id;
    const fold = view.fold.filter((other) => other !== key && (other !== head || head === id));
    return head === id || opensByDefault(tracks, owners.length) ? fold : [...fold, head];
  }
  return view.fold;
}

/** The top and height of a lane of a row's spans. @param {Row} row @param {number} depth */
export function laneOf(row, depth) {
  const lane = row.track && row.track.depth > 1 && laneHeight(row.track);
  if (lane) return [row.y + 1 + depth * lane, lane - 1];
  return row.level === 'part' ? [row.y + 1, row.height - 3] : [row.y + 4, row.height - 7];
}
