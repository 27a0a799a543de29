// The chosen span: its fields, waker and stack.

import { button, columns, definitions, make, note } from './dom.js';
import { duration, task, timestamp } from './format.js';
import { explain, point } from './jump.js';
import { canExplain, chosen } from './relations.js';
import { snapshot } from './snapshot.js';
import { go, view } from './state.js';
import { trace } from './trace.js';
import { around } from './viewport.js';

/** @import {Span, Waker} from './protocol.js' */

function chosenFile() {
  return parseInt(view.track);
}

/** A run that a wakeup began is explained by the wait before it. @param {Span} span */
function delayOf({ pid, start, end, waker }) {
  const delay = waker && waker.time < start && isRun() ? [waker.time, start] : [start, end];
  const sound = delay[1] > delay[0] && canExplain(pid, delay[0]);
  return sound ? { file: chosenFile(), pid, start: delay[0], end: delay[1] } : null;
}

function isRun() {
  return view.track.includes('.run.') || chosen.span?.name === 'running';
}

export function explainChosen() {
  const delay = chosen.span && delayOf(chosen.span);
  if (delay) explain(delay);
}

/** @param {Waker} waker */
function wakerLink({ time, comm, pid, cpu, interrupt }) {
  const text = `${interrupt ?? task(comm, pid)} on CPU ${cpu}, at ${timestamp(time)}`;
  const moment = { file: chosenFile(), start: time, cpu, pid: interrupt ? null : pid };
  return button(text, () => point(moment), 'link');
}

/** @type {import('./panel.js').Tab} */
export const detailsTab = {
  id: 'details',
  title: 'Details',
  key: () => [view.track, view.at, trace.progress >= 1],
  async answer() {
    await chosen.loaded;
    const { span } = chosen;
    if (!span) return [note('Click a span or an event on a track.')];
    const { start, end, pid, waker } = span;
    const file = String(chosenFile());
    return [
      make('div', 'line',
        make('h2', '', span.name),
        end > start && make('span', 'faint', duration(end - start)),
        delayOf(span) && button('Why?', explainChosen, 'primary'),
        button('Zoom to it', () => go({ show: around(start, end) })),
        end > start && button('Select its time', () => go({ range: [start, end], file })),
        !snapshot && pid > 0 && button('Select its task', () => go({ task: String(pid), file }))),
      columns([definitions([
        pid >= 0 && ['task', task(span.comm, pid)],
        span.cpu >= 0 && ['CPU', String(span.cpu)],
        [end > start ? 'start' : 'time', timestamp(start, 9)],
        end > start && ['end', timestamp(end, 9)],
        waker ? ['woken by', wakerLink(waker)] : false,
        ...span.fields,
      ])], span.stack.length ? [make('h2', '', 'Stack'), make('pre', '', span.stack.join('\n'))]
        : []),
    ];
  },
};
