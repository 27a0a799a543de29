// The events of the selection, or else of the screen, as `report` prints them.

import { button, make, note } from './dom.js';
import { point } from './jump.js';
import { bind, selection } from './selection.js';
import { snapshot } from './snapshot.js';
import { view } from './state.js';
import { table } from './table.js';
import { ask } from './trace.js';
import { shown } from './viewport.js';

const PAGE = 200;

function query() {
  const [from, to] = view.range.length ? view.range : shown().map(Math.round);
  return { ...selection(), file: undefined, from, to, filter: view.filter.trim() || undefined };
}

/**
 * @param {number} from
 * @param {number} skip how many of the events at that time have been shown
 * @param {AbortSignal} signal
 * @returns {Promise<Node>}
 */
async function page(from, skip, signal) {
  const { events, more } = await ask('events', { ...query(), from, skip, limit: PAGE }, signal);
  const last = events.at(-1)?.time;
  if (last === undefined) return note('There is no such event.');
  const seen = events.filter(({ time }) => time === last).length + (last === from ? skip : 0);
  const next = button('Show more', () => {
    next.disabled = true;
    page(last, seen, signal).catch((error) => note(error.message))
      .then((rest) => next.parentElement?.replaceWith(rest));
  });
  const list = table([{ key: 'text', style: 'wide mono' }], events,
    ({ time, file, pid, cpu }) => point({ start: time, file, pid, cpu }));
  list.deleteTHead();
  return make('div', '', list, more && make('p', '', next));
}

/** @type {import('./panel.js').Tab} */
export const eventsTab = {
  id: 'events',
  title: 'Events',
  controls: () => [!snapshot && bind('filter', make('input', {
    className: 'mono', ariaLabel: 'Filter', spellcheck: false,
    placeholder: 'A filter as for report -F, such as sched_switch: next_prio < 100',
  })), make('span', 'faint', 'Of the selection, or else of what is on screen.')],
  key: query,
  answer: async (signal) => [
    await page(query().from, 0, signal),
    snapshot?.events.more && note('This page holds only the first events of its window.'),
  ],
};
