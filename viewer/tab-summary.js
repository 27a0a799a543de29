// What the page opens on: the findings, and what the trace is.

import { button, columns, definitions, make, note } from './dom.js';
import { count, duration, timestamp } from './format.js';
import { explain, jump } from './jump.js';
import { canExplain } from './relations.js';
import { entries } from './result.js';
import { command, selection } from './selection.js';
import { go } from './state.js';
import { table } from './table.js';
import { ask } from './trace.js';

/** @import {Entry} from './result.js' */

/** The window in which the summary looks for a storm. */
const STORM_NS = 1e8;

/** The tab of CPU time shares the answer. @param {AbortSignal} signal */
export function askSummary(signal) {
  const tables = ['trace', 'findings', 'notices', 'cpus', 'tasks'];
  return ask('analysis', { ...selection(), name: 'summary', table: tables }, signal);
}

/** @param {Entry} finding */
function card({ kind, time: start, figure, pid, cpu, text }) {
  const starved = kind === 'starved';
  const end = start + (starved ? figure : kind === 'irq_storm' ? STORM_NS : 0);
  const moment = { start, end, pid, cpu, kind: starved ? 'wakeup' : 'irq' };
  return make('div', 'finding',
    start === null ? text : button(text, () => jump(moment), 'link'),
    starved && canExplain(pid, start) && button('Why?', () => explain(moment), 'link'));
}

/** @type {import('./panel.js').Tab} */
export const summaryTab = {
  id: 'summary',
  title: 'Summary',
  key: selection,
  async answer(signal) {
    const result = await askSummary(signal);
    const [about] = entries(result, 'trace');
    const findings = entries(result, 'findings');
    const cpus = entries(result, 'cpus');
    const timed = cpus.some((cpu) => cpu.busy !== null);
    const worst = () => go({ tab: 'latency', kind: 'wakeup', bar: [] });
    return [columns([
      make('h2', '', 'What looks wrong'),
      ...findings.map(card),
      !findings.length && note('Nothing that these events show.'),
      timed && make('p', '', button('Show the slowest wakeups', worst, 'link')),
      ...[...entries(result, 'notices').map((notice) => notice.text), ...result.notes].map(note),
      make('h2', '', 'Trace'),
      definitions([
        about.uname && ['Machine', about.uname],
        about.clock && ['Clock', about.clock],
        about.start !== null && ['Duration',
          `${duration(about.duration)}, from ${timestamp(about.start)} to ${timestamp(about.end)}`],
        ['Events', count(about.events) + (about.lost ? `, and ${count(about.lost)} lost` : '')],
      ].map((pair) => pair || false)),
      command(['summary']),
    ], [table([
      { key: 'cpu', title: 'CPU' },
      ...['busy', 'idle', 'unknown', 'irq'].filter(() => timed)
        .map((title) => ({ key: `${title}_percent`, title, unit: 'percent' })),
      { key: 'events', unit: 'count' },
      { key: 'lost', unit: 'count' },
    ], cpus)])];
  },
};
