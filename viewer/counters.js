// The dialog that makes a track of any numeric field.

import { $, button, fill, note } from './dom.js';
import { count } from './format.js';
import { goToTrack } from './jump.js';
import { snapshot } from './snapshot.js';
import { view } from './state.js';
import { fail, known, loadFields, trace } from './trace.js';

/** @import {Field} from './protocol.js' */

const MOST_LISTED = 200;
const dialog = /** @type {HTMLDialogElement} */ ($('counters'));
const input = /** @type {HTMLInputElement} */ ($('field-search'));

/** @param {Field} field */
function nameOf({ file, event, field }) {
  return `${event}.${field}${trace.files.length > 1 ? ` (${trace.files[file].name})` : ''}`;
}

/** @param {Field} field */
function add({ id }) {
  dialog.close();
  goToTrack({ counter: [...new Set([...view.counter, id])] }, id);
}

function list() {
  const words = input.value.toLowerCase().split(/\s+/);
  const found = known.fields.filter(
    (field) => words.every((word) => nameOf(field).toLowerCase().includes(word)));
  fill($('fields'), [
    ...found.slice(0, MOST_LISTED).map((field) => button(nameOf(field), () => add(field))),
    found.length > MOST_LISTED && note(`and ${count(found.length - MOST_LISTED)} more`),
    !found.length && note('No numeric field matches.'),
  ]);
}

export function openCounters() {
  if (snapshot) return;
  input.value = '';
  list();
  dialog.showModal();
  if (trace.progress < 1) loadFields().then(list, fail);
}

input.oninput = list;
input.addEventListener('keydown', (event) => {
  if (event.key !== 'Enter') return;
  event.preventDefault();
  $('fields').querySelector('button')?.click();
});
