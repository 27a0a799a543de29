// The tabs under the timeline. The open one is asked again when what it depends on has changed.

import { $, button, drag, fill, make } from './dom.js';
import { duration, timestamp } from './format.js';
import { bind, menu } from './selection.js';
import { snapshot } from './snapshot.js';
import { go, onChange, view, whenChanged } from './state.js';
import { cpuTab } from './tab-cpu.js';
import { detailsTab } from './tab-details.js';
import { eventsTab } from './tab-events.js';
import { flameTab } from './tab-flame.js';
import { latencyTab } from './tab-latency.js';
import { sqlTab, storedTab } from './tab-sql.js';
import { summaryTab } from './tab-summary.js';
import { whyTab } from './tab-why.js';
import { theme } from './theme.js';
import { trace } from './trace.js';

/** @import {Child} from './dom.js' */
/**
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} title
 * @property {() => boolean} [offered]
 * @property {() => Child[]} [controls] made when it opens
 * @property {() => unknown} key all that its answer depends on
 * @property {(signal: AbortSignal) => Promise<Child[]>} answer
 */

/** A selection that is being dragged is not asked about. */
const SETTLE_MS = 120;
const TABS = [summaryTab, detailsTab, whyTab, eventsTab, cpuTab, latencyTab, flameTab, storedTab,
  sqlTab];

function offered() {
  return TABS.filter((tab) => tab.offered?.() ?? true);
}

function current() {
  return offered().find((tab) => tab.id === view.tab) ?? summaryTab;
}

/** @param {number} place */
export function openTab(place) {
  const tab = offered()[place];
  if (tab) go({ tab: tab.id });
}

const showTabs = whenChanged(() => current().id, () => {
  const focused = $('tabs').contains(document.activeElement);
  fill($('tabs'), offered().map((tab, place) => Object.assign(
    button(tab.title, () => openTab(place)), {
      id: `tab-${tab.id}`, role: 'tab', ariaSelected: String(tab === current()),
      tabIndex: tab === current() ? 0 : -1,
    })));
  if (focused) $(`tab-${current().id}`).focus();
  fill($('controls'), current().controls?.() ?? []);
  fill($('answer'), []);
});

const showRange = whenChanged(() => view.range, () => {
  const [from, to] = view.range;
  if (!view.range.length) return fill($('range'), [snapshot ? '' : 'Whole trace']);
  const clear = Object.assign(button('×', () => go({ range: [] })), { ariaLabel: 'Deselect' });
  fill($('range'), [`${duration(to - from)} from ${timestamp(from)} `, clear]);
});

let askedAt = -Infinity;

const showAnswer = whenChanged(() => [current().id, current().key(), theme.ink], async (signal) => {
  const answer = $('answer');
  const hurried = performance.now() - askedAt < SETTLE_MS;
  askedAt = performance.now();
  answer.ariaBusy = 'true';
  if (hurried) await new Promise((resume) => setTimeout(resume, SETTLE_MS));
  if (signal.aborted) return;
  const children = await current().answer(signal).catch(({ message, cause }) => [
    make('div', 'failure', make('div', '', message), cause && make('pre', 'faint', cause))]);
  if (signal.aborted) return;
  const focused = answer.contains(document.activeElement) && document.activeElement?.id;
  fill(answer, children);
  if (focused) $(focused)?.focus();
  answer.ariaBusy = 'false';
});

/** @param {number} height */
function resize(height) {
  $('panel').style.height = `${Math.max(height, 0)}px`;
}

export function startPanel() {
  const files = trace.files.map(({ name }, i) => [String(i), name]);
  fill($('scope'), [make('span', { id: 'range', className: 'faint' }), ...snapshot ? [] : [
    files.length > 1 && menu('file', 'File', files),
    bind('cpu', make('input', { placeholder: 'CPUs', ariaLabel: 'CPUs, such as 0,2-3' })),
    bind('task', make('input', { placeholder: 'Tasks', ariaLabel: 'Tasks, by pid or name' })),
  ]]);
  $('tabs').onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by) openTab(offered().indexOf(current()) + by);
  };
  $('divider').onpointerdown = (press) => drag(press, (event) => resize(innerHeight - event.y));
  $('divider').onkeydown = (event) => {
    resize($('panel').offsetHeight + ({ ArrowUp: 40, ArrowDown: -40 }[event.key] ?? 0));
  };
  [showTabs, showRange, showAnswer].forEach(onChange);
}
