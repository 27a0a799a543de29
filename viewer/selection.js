// The selection that the tabs are about, and the inputs that are tied to the view.

import { make } from './dom.js';
import { timestamp } from './format.js';
import { snapshot } from './snapshot.js';
import { go, view } from './state.js';
import { trace } from './trace.js';

/** @typedef {'file' | 'cpu' | 'task' | 'filter' | 'kind' | 'flame' | 'stored' | 'sql'} Setting */

/** @param {string} text */
function listed(text) {
  return text.split(',').map((word) => word.trim()).filter(Boolean);
}

/** As the server takes it. A task is a pid or a name. */
export function selection() {
  const [from, to] = view.range;
  const tasks = listed(view.task);
  const isPid = (/** @type {string} */ word) => /^\d+$/.test(word);
  return {
    file: trace.files[Number(view.file)] ? Number(view.file) : 0,
    from,
    to,
    cpu: listed(view.cpu).join() || undefined,
    pid: tasks.filter(isPid).join() || undefined,
    comm: tasks.filter((word) => !isPid(word)).join() || undefined,
  };
}

/** @param {string} word */
function quoted(word) {
  return /^[\w.,:/=+@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The command line that gives the same figures.
 * @param {string[]} words
 * @param {Partial<ReturnType<typeof selection>>} scope
 */
export function command(words, scope = snapshot ? { from: snapshot.from, to: snapshot.to }
  : selection()) {
  const { file = 0, from, to, cpu, pid, comm } = scope;
  const times = [from, to].map((time) => (time === undefined ? time : timestamp(time, 9)));
  const flags = Object.entries({ from: times[0], to: times[1], cpu, pid, comm })
    .flatMap(([flag, value]) => (value ? [`--${flag}`, value] : []));
  const line = ['trace-cmd', ...words, ...flags, '-i', trace.files[file].name];
  return make('code', 'command', line.map(quoted).join(' '));
}

/**
 * Makes an input show and set a part of the view.
 * @template {HTMLInputElement | HTMLSelectElement} Input
 * @param {Setting} name
 * @param {Input} input
 */
export function bind(name, input) {
  input.dataset.bind = name;
  input.value = view[name];
  input.onchange = () => go({ [name]: input.value, bar: [] });
  return input;
}

/** @param {Setting} name @param {string} ariaLabel @param {string[][]} options values and texts */
export function menu(name, ariaLabel, options) {
  return bind(name, make('select', { ariaLabel },
    ...options.map(([value, text = value]) => make('option', { value }, text))));
}
