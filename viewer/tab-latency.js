// A histogram of one kind of latency, whose bars lead to their cases.

import { button, columns, make, meter, note } from './dom.js';
import { count, counted, duration, task } from './format.js';
import { explain, jump } from './jump.js';
import { canExplain } from './relations.js';
import { entries } from './result.js';
import { command, menu, selection } from './selection.js';
import { snapshot } from './snapshot.js';
import { go, view } from './state.js';
import { table } from './table.js';
import { theme } from './theme.js';
import { ask } from './trace.js';

/** @import {Entry} from './result.js' */

const KINDS = ['wakeup', 'preempt', 'sleep', 'lock', 'irq', 'syscall', 'function', 'block',
  'marker', 'workqueue', 'reclaim', 'kvm', 'timerlat', 'osnoise', 'irqsoff'];
/** These hold up a CPU, not a task. */
const OF_A_CPU = ['irq', 'timerlat', 'osnoise', 'irqsoff'];
const WORST = 20;
const MOST_CASES = 100;

/** @param {Entry[]} buckets */
function histogram(buckets) {
  const most = Math.max(...buckets.map((bucket) => bucket.count));
  return make('div', 'bars', ...buckets.map(({ from, below, count: many }) => {
    const pressed = view.bar[0] === from;
    return make('button', {
      id: `bar-${from}`, disabled: !many, ariaPressed: String(pressed),
      onclick: () => go({ bar: pressed ? [] : [from, below] }),
    }, make('span', 'faint', `${duration(from)} – ${duration(below)}`),
    make('span', '', count(many)), make('span', '', meter(many / most, theme.accent)));
  }));
}

/** @param {Entry[]} cases @param {string} title */
function caseTable(cases, title) {
  const moment = (/** @type {Entry} */ { start, duration: length, pid, cpu }) =>
    ({ start, end: start + length, pid, cpu, kind: view.kind });
  const named = cases.some(({ name, comm }) => name && name !== comm);
  return table([
    { key: 'duration', title, unit: 'duration' },
    { key: 'start', unit: 'time' },
    { key: 'cpu', title: 'CPU' },
    ...named ? [{ key: 'name' }] : [],
    { key: 'comm', title: 'task', style: 'wide', cell: (c) => [c.comm && task(c.comm, c.pid)] },
    {
      key: '',
      cell: (c) => [!OF_A_CPU.includes(view.kind) && canExplain(c.pid, c.start)
        && button('Why?', () => explain(moment(c)), 'link')],
    },
  ], cases, (each) => jump(moment(each)));
}

/** @param {Entry[]} worst @param {AbortSignal} signal */
async function casesOfBar(worst, signal) {
  const [least, below] = view.bar;
  if (snapshot) return worst.filter((each) => each.duration >= least && each.duration < below);
  const query = { ...selection(), kind: view.kind, least, below, limit: MOST_CASES };
  return entries(await ask('cases', query, signal), 'cases');
}

/** @type {import('./panel.js').Tab} */
export const latencyTab = {
  id: 'latency',
  title: 'Latency',
  controls: () => [menu('kind', 'Kind of latency', KINDS
    .filter((kind) => !snapshot || `latency ${kind}` in snapshot.results).map((kind) => [kind])),
  make('span', 'faint', 'A bar lists its cases, and a case leads to its moment.')],
  key: () => [selection(), view.kind, view.bar],
  async answer(signal) {
    const result = await ask('analysis', {
      ...selection(), name: 'latency', arg: [view.kind, `worst=${WORST}`],
      table: ['total', 'histogram', 'worst'],
    }, signal);
    const [total] = entries(result, 'total');
    const worst = entries(result, 'worst');
    if (!total?.count) return [note('No whole span of this kind lies here.')];
    const figures = [['median', total.p50], ['p99', total.p99], ['max', total.max]]
      .map(([name, value]) => `${name} ${duration(value)}`);
    const cases = view.bar.length ? await casesOfBar(worst, signal) : worst;
    return [columns([
      make('div', 'line', make('h2', '', counted(total.count, 'span')),
        make('span', 'faint', figures.join(', '))),
      histogram(entries(result, 'histogram')),
      ...result.notes.map(note),
      command(['latency', view.kind]),
    ], [
      caseTable(cases, view.bar.length ? 'in this bar' : 'worst'),
      cases.length === MOST_CASES && note(`These are the ${MOST_CASES} longest.`),
      snapshot && note('This page holds only the worst cases.'),
    ])];
  },
};
