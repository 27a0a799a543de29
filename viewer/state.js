// The view: all that the user chose. The address holds it.

/** Times count from the trace's start. */
function initial() {
  return {
    /** What is on screen; empty for everything. @type {number[]} */
    show: [],
    /** The selection's ends. @type {number[]} */
    range: [],
    /** The ends of what a table led to. @type {number[]} */
    mark: [],
    /** The track of the chosen span. */
    track: '',
    /** A time in that span, its depth and the slack. @type {number[]} */
    at: [],
    /** The file, pid, start and end of the delay that is explained. @type {number[]} */
    why: [],
    /** The ends of the chosen bar of a histogram. @type {number[]} */
    bar: [],
    /** @type {string[]} */
    pin: [],
    /** The rows that are not open or shut as they would be by default. @type {string[]} */
    fold: [],
    /** @type {string[]} */
    counter: [],
    top: '0',
    search: '',
    tab: 'summary',
    file: '0',
    cpu: '',
    task: '',
    filter: '',
    kind: 'wakeup',
    flame: '',
    stored: '',
    sql: '',
  };
}

/** @typedef {ReturnType<typeof initial>} View */

/** How many numbers each such part has. @type {Record<string, number>} */
const LENGTHS = { show: 2, range: 2, mark: 2, at: 3, why: 4, bar: 2 };
const GESTURE_END_MS = 250;

export const view = parse();
/** @type {(() => void)[]} */
const listeners = [];
/** @type {{timer: number, isStep: boolean} | null} */
let unsaved = null;

function parse() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {Record<string, unknown>} */
  const parsed = initial();
  for (const [name, usual] of Object.entries(parsed)) {
    const text = given.get(name);
    if (text === null) continue;
    if (name in LENGTHS) {
      const numbers = text.split('_').map(Number);
      const sound = numbers.length === LENGTHS[name] && numbers.every(Number.isSafeInteger);
      if (sound) parsed[name] = numbers;
    } else {
      parsed[name] = Array.isArray(usual) ? given.getAll(name) : text;
    }
  }
  return /** @type {View} */ (parsed);
}

function address() {
  const parts = new URLSearchParams();
  const usual = initial();
  for (const [name, value] of Object.entries(view)) {
    if (String(value) === String(usual[/** @type {keyof View} */ (name)])) continue;
    if (typeof value === 'string') parts.set(name, value);
    else if (name in LENGTHS) parts.set(name, value.map(Number).map(Math.round).join('_'));
    else value.forEach((each) => parts.append(name, String(each)));
  }
  return `#${parts}`;
}

/** @param {boolean} isStep */
function save(isStep) {
  clearTimeout(unsaved?.timer);
  unsaved = null;
  if (address() === (location.hash || '#')) return;
  history[isStep ? 'pushState' : 'replaceState'](null, '', address());
}

/** Tells the listeners that the view, or something that is shown in it, has changed. */
export function changed() {
  for (const listener of listeners) listener();
}

/** @param {() => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

/** A step that Back undoes. @param {Partial<View>} change */
export function go(change) {
  if (unsaved) save(unsaved.isStep);
  Object.assign(view, change);
  changed();
  save(true);
}

/**
 * A part of a gesture. The whole gesture is one step, or amends the last.
 * @param {Partial<View>} change
 */
export function nudge(change, isStep = true) {
  const step = isStep || Boolean(unsaved?.isStep);
  clearTimeout(unsaved?.timer);
  unsaved = { timer: setTimeout(save, GESTURE_END_MS, step), isStep: step };
  Object.assign(view, change);
  changed();
}

/** @param {string[]} list @param {string} item */
export function toggled(list, item) {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

/**
 * Makes a function that starts `job` if `key` has changed since, and cancels the job before.
 * @param {() => unknown} key
 * @param {(signal: AbortSignal) => void} job
 */
export function whenChanged(key, job) {
  let last = '';
  let running = new AbortController();
  return () => {
    const now = JSON.stringify([key()]);
    if (now === last) return;
    last = now;
    running.abort();
    running = new AbortController();
    job(running.signal);
  };
}

addEventListener('popstate', () => {
  clearTimeout(unsaved?.timer);
  unsaved = null;
  Object.assign(view, parse());
  changed();
});
