// A table whose rows can be sorted, and chosen by mouse or keyboard.

import { button, make } from './dom.js';
import { figure } from './format.js';

/** @import {Child} from './dom.js' */
/** @import {Entry} from './result.js' */
/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} [title] the key, unless given
 * @property {string} [unit] as in protocol.js
 * @property {string} [style] its cells' class
 * @property {(entry: Entry) => Child[]} [cell]
 */

/** @param {KeyboardEvent} event */
function moveByKey(event) {
  const row = /** @type {HTMLElement} */ (event.target);
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling };
  if (row !== event.currentTarget) return;
  if (event.key === 'Enter') row.click();
  else if (event.key === 'ArrowDown' || event.key === 'ArrowUp') {
    /** @type {HTMLElement | null} */ (next[event.key])?.focus();
    event.preventDefault();
  }
}

/** @param {unknown} a @param {unknown} b */
function compare(a, b) {
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  return String(a ?? '').localeCompare(String(b ?? ''));
}

/**
 * @param {Column[]} columns
 * @param {Entry[]} entries
 * @param {(entry: Entry) => void} [choose]
 */
export function table(columns, entries, choose) {
  const styles = columns.map(({ key, style }) =>
    style ?? (entries.some((entry) => typeof entry[key] === 'number') ? 'number' : ''));
  const body = make('tbody', '');
  const rows = entries.map((entry, place) => {
    const row = make('tr', '', ...columns.map(({ key, unit = '', cell }, i) =>
      make('td', styles[i], ...(cell ? cell(entry) : [figure(entry[key], unit)]))));
    body.append(row);
    if (!choose) return { entry, row };
    Object.assign(row, { tabIndex: place ? -1 : 0, onkeydown: moveByKey });
    row.onclick = () => {
      if (!getSelection()?.isCollapsed) return;
      body.querySelector('[aria-current]')?.removeAttribute('aria-current');
      row.ariaCurrent = 'true';
      choose(entry);
    };
    return { entry, row };
  });
  const heads = columns.map(({ key, title = key }, i) => {
    const head = make('th', styles[i].replace('mono', ''), title && button(title, () => {
      const sign = head.ariaSort === 'descending' ? 1 : -1;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = sign > 0 ? 'ascending' : 'descending';
      rows.sort((a, b) => sign * compare(a.entry[key], b.entry[key]));
      for (const { row } of rows) body.append(row);
    }, 'link'));
    return head;
  });
  return make('table', '', make('thead', '', make('tr', '', ...heads)), body);
}
