// The names beside the tracks. Only the rows on screen have elements.

import { $, button, fill, make } from './dom.js';
import { PATH_ROW, layout } from './rows.js';
import { changed, go, toggled, view } from './state.js';

/** @import {Row} from './rows.js' */

let drawn = '';

/** @param {Row} row */
export function toggleFold(row) {
  if (row.open !== undefined) go({ fold: toggled(view.fold, row.key) });
}

/** @param {Row} row */
export function togglePin({ track }) {
  if (track) go({ pin: toggled(view.pin, track.id) });
}

/** @param {Row} row */
function actions(row) {
  const id = row.track?.id;
  if (row.key === PATH_ROW) return [button('close', () => go({ why: [] }))];
  if (!id) return [];
  const pin = button(view.pin.includes(id) ? 'unpin' : 'pin', () => togglePin(row));
  if (!view.counter.includes(id) || view.pin.includes(id)) return [pin];
  return [button('remove', () => go({ counter: toggled(view.counter, id) })), pin];
}

/** @param {Row} row */
function labelOf(row) {
  const buttons = actions(row);
  const node = make('div', {
    id: `row-${row.key}`,
    className: `row ${row.level}`,
    title: `${row.label} ${row.detail}`.trim(),
    role: 'treeitem',
    ariaLevel: String(['group', 'owner', 'part'].indexOf(row.level) + 1),
    ariaExpanded: row.open === undefined ? null : String(row.open),
    ariaSelected: String(row.key === layout.cursor),
  }, make('span', '', row.label, row.detail && make('small', '', row.detail)), ...buttons);
  for (const each of buttons) each.tabIndex = -1;
  node.classList.toggle('fixed', Boolean(row.fixed));
  node.classList.toggle('last', row === layout.fixed.at(-1));
  Object.assign(node.style, { top: `${row.y}px`, height: `${row.height}px` });
  node.style.setProperty('--line-height', `${Math.min(row.height, 23)}px`);
  node.onclick = () => {
    layout.cursor = row.key;
    toggleFold(row);
    changed();
  };
  return node;
}

/** @param {Row[]} rows */
export function showLabels(rows) {
  const now = JSON.stringify([rows, layout.cursor, view.pin]);
  if (now === drawn) return;
  drawn = now;
  fill($('labels'), rows.map(labelOf));
  $('tracks').setAttribute('aria-activedescendant', `row-${layout.cursor}`);
}
