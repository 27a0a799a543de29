// The page's start, and its heading.

import { openCounters } from './counters.js';
import { $ } from './dom.js';
import { counted, duration, timestamp } from './format.js';
import { showHelp, startKeyboard } from './keyboard.js';
import { startPanel } from './panel.js';
import { startPointer } from './pointer.js';
import { followPath, followSpan } from './relations.js';
import { snapshot } from './snapshot.js';
import { go, nudge, onChange, view } from './state.js';
import { startTimeline } from './timeline.js';
import { extent, fail, followIndex, known, trace } from './trace.js';
import { zoom } from './viewport.js';

/** @import {View} from './state.js' */

function showHeading() {
  const names = trace.files.map(({ name }) => name.split('/').at(-1)).join(', ');
  const cpus = trace.files.reduce((sum, file) => sum + file.cpus, 0);
  const [from, to] = extent();
  const length = snapshot ? `a window of ${duration(to - from)} from ${timestamp(from)}`
    : duration(trace.duration);
  document.title = `${names} - trace-cmd`;
  $('title').textContent = names;
  $('facts').textContent = `${length}, ${counted(cpus, 'CPU')}`;
}

function showStatus() {
  const damage = trace.damage.length ? ['The trace is damaged. This is what is intact.'] : [];
  const text = [known.failure, ...damage, ...trace.damage].filter(Boolean).join('\n');
  if ($('banner').textContent !== text) $('banner').textContent = text;
  $('banner').hidden = !text;
  $('indexing').hidden = trace.progress >= 1 || Boolean(known.failure);
  /** @type {HTMLProgressElement} */ ($('progress')).value = trace.progress;
}

/** @type {Partial<View>} */
let synced = {};

/** An input keeps what is being typed until its part of the view changes. */
function syncInputs() {
  for (const node of document.querySelectorAll('[data-bind]')) {
    const input = /** @type {HTMLInputElement} */ (node);
    const name = /** @type {keyof View} */ (input.dataset.bind);
    if (view[name] !== synced[name]) input.value = String(view[name]);
  }
  synced = { ...view };
}

function start() {
  const search = /** @type {HTMLInputElement} */ ($('search'));
  search.oninput = () => nudge({ search: search.value, top: '0' });
  $('zoom-in').onclick = () => zoom(0.5);
  $('zoom-out').onclick = () => zoom(2);
  $('zoom-all').onclick = () => go({ show: [] });
  $('show-help').onclick = showHelp;
  $('add-counter').onclick = openCounters;
  $('add-counter').hidden = Boolean(snapshot);
  for (const dialog of document.querySelectorAll('dialog')) dialog.setAttribute('closedby', 'any');
  showHeading();
  [followSpan, followPath, syncInputs].forEach(onChange);
  startTimeline();
  startPanel();
  startPointer();
  startKeyboard();
  $('tracks').focus();
}

onChange(showStatus);
followIndex(start).catch(fail);
