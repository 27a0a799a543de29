// The critical path as a list, and where its time went.

import { button, columns, make, note, swatch } from './dom.js';
import { count, counted, duration, task, timestamp } from './format.js';
import { explain, point } from './jump.js';
import { path } from './relations.js';
import { entries } from './result.js';
import { command, selection } from './selection.js';
import { snapshot } from './snapshot.js';
import { view } from './state.js';
import { table } from './table.js';
import { stateColour } from './theme.js';
import { ask, trace } from './trace.js';

/** @import {Entry} from './result.js' */

const MOST_LISTED = 500;

/** @param {Entry} step */
function sentence(step) {
  return [swatch(stateColour(step.state)), step.sentence,
    step.segments > 1 && `, ${count(step.segments)} times`,
    step.brief && make('div', 'faint mono', `at ${step.brief}`),
    step.record && make('div', 'faint mono', `to see more: ${step.record}`)];
}

/** @param {AbortSignal} signal */
function invitation(signal) {
  const text = snapshot ? 'Explain the worst wakeup' : 'Explain the worst stall';
  const outcome = note('Or choose a span, a finding or a latency case, and press “Why?”.');
  const search = async () => {
    outcome.textContent = 'Reading the trace…';
    const result = await ask('analysis', { ...selection(), name: 'why', table: 'delay' }, signal);
    const [{ pid, start, end }] = entries(result, 'delay');
    explain({ pid, start, end });
  };
  const begin = () => search().catch((error) => (outcome.textContent = error.message));
  return [make('p', '', button(text, begin, 'primary')), outcome];
}

/** @type {import('./panel.js').Tab} */
export const whyTab = {
  id: 'why',
  title: 'Why',
  offered: () => (snapshot ? 'why' in snapshot.results : trace.analyses.includes('why')),
  key: () => (view.why.length ? view.why : selection()),
  async answer(signal) {
    await path.loaded;
    const { delay, segments, causes } = path;
    if (!delay) return invitation(signal);
    const [file, pid, from, to] = view.why;
    const show = (/** @type {Entry} */ step) => point({ file, start: step.start, end: step.end });
    const figures = [{ key: 'duration', title: 'time', unit: 'duration' },
      { key: 'percent', title: 'share', unit: 'percent' }];
    const longest = new Set([...segments].sort((a, b) => b.duration - a.duration)
      .slice(0, MOST_LISTED));
    return [
      make('div', 'line',
        make('h2', '', `${duration(delay.duration)} of ${task(delay.comm, delay.pid)}`),
        make('span', 'faint',
          `from ${timestamp(delay.start)}, in ${counted(delay.segments, 'segment')}`)),
      columns([
        table([...figures,
          { key: 'sentence', title: 'where the time went', style: 'wide', cell: sentence },
        ], causes.slice(0, MOST_LISTED), show),
        command(['why'], { file, pid: String(pid), from, to }),
      ], [
        table([{ key: 'start', unit: 'time' }, figures[0], {
          key: 'sentence', title: 'critical path', style: 'wide',
          cell: (step) => sentence(step).slice(0, 2),
        }], segments.filter((step) => longest.has(step)), show),
        segments.length > MOST_LISTED && note(`These are the ${MOST_LISTED} longest.`),
        path.more && note(`Only the first ${count(segments.length)} segments are drawn.`),
      ]),
    ];
  },
};
