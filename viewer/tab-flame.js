// A flame graph of the selection, with the root at the top.

import { $, fill, make, note } from './dom.js';
import { counted, duration } from './format.js';
import { entries } from './result.js';
import { command, menu, selection } from './selection.js';
import { snapshot } from './snapshot.js';
import { view } from './state.js';
import { nameColour, theme } from './theme.js';
import { ask } from './trace.js';

/** @import {Entry} from './result.js' */

const KINDS = [['', 'What the trace has'], ['cpu-time', 'CPU samples'], ['off-cpu', 'Time blocked'],
  ['calls', 'Function calls'], ['stacks', 'Stack traces']];
const ROW = 19;
const NARROWEST = 2;
const NARROWEST_LABEL = 28;
const MOST_FRAMES = 100000;

/**
 * @param {HTMLElement} graph
 * @param {Entry[]} frames
 * @param {Entry} focus the frame that takes the whole width
 * @param {(weight: number) => string} weigh
 */
function draw(graph, frames, focus, weigh) {
  const least = (focus.total * NARROWEST) / $('answer').clientWidth;
  const visible = frames.filter(({ offset, total }) =>
    total >= least && offset < focus.offset + focus.total && offset + total > focus.offset);
  graph.style.height = `${visible.reduce((most, f) => Math.max(most, f.depth + 1), 0) * ROW}px`;
  fill(graph, visible.map((frame) => {
    const caller = frame.depth < focus.depth;
    const share = ((100 * frame.total) / frames[0].total).toFixed(1);
    const box = make('button', {
      title: `${frame.name}\n${weigh(frame.total)}, ${share}%; self ${weigh(frame.self)}`,
      onclick() {
        draw(graph, frames, frame, weigh);
        /** @type {HTMLElement} */ (graph.querySelector('[aria-current]')).focus();
      },
      ariaCurrent: frame === focus ? 'true' : null,
      ariaLabel: frame.name,
    }, frame.total * NARROWEST >= least * NARROWEST_LABEL && frame.name);
    Object.assign(box.style, {
      top: `${frame.depth * ROW}px`,
      left: `${caller ? 0 : (100 * (frame.offset - focus.offset)) / focus.total}%`,
      width: `${caller ? 100 : (100 * frame.total) / focus.total}%`,
      background: frame.depth < 2 ? theme.unknown : nameColour(frame.name),
      opacity: caller ? 0.55 : 1,
    });
    return box;
  }));
}

/** @type {import('./panel.js').Tab} */
export const flameTab = {
  id: 'flame',
  title: 'Flame graph',
  offered: () => !snapshot || 'flamegraph' in snapshot.results,
  controls: () => [!snapshot && menu('flame', 'Kind of flame graph', KINDS),
    make('span', 'faint', 'Click a frame to zoom in, and one above it to zoom out.')],
  key: () => [selection(), view.flame],
  async answer(signal) {
    const result = await ask('analysis', {
      ...selection(), name: 'flamegraph', arg: view.flame ? [`kind=${view.flame}`] : [],
      table: ['frames', 'total'], limit: MOST_FRAMES,
    }, signal);
    const frames = entries(result, 'frames');
    const [{ kind, weight }] = entries(result, 'total');
    if (!weight) return [note('No stack or call lies here.')];
    const weigh = kind === 'stacks' ? (/** @type {number} */ n) => counted(n, 'stack') : duration;
    const graph = make('div', 'flame');
    draw(graph, frames, frames[0], weigh);
    const title = KINDS.find(([name]) => name === kind)?.[1];
    return [make('h2', '', `${title}: ${weigh(weight)}`), graph,
      result.tables.frames.more && note('The last frames are left out: select less.'),
      command(['flamegraph', ...kind === 'calls' ? [] : [`--${kind}`]])];
  },
};
