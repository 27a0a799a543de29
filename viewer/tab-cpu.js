// CPU time by task.

import { meter, note, swatch } from './dom.js';
import { goToTrack } from './jump.js';
import { entries } from './result.js';
import { command, selection } from './selection.js';
import { askSummary } from './tab-summary.js';
import { table } from './table.js';
import { taskColour } from './theme.js';

/** @type {import('./panel.js').Tab} */
export const cpuTab = {
  id: 'cpu',
  title: 'CPU time',
  key: selection,
  async answer(signal) {
    const result = await askSummary(signal);
    const tasks = entries(result, 'tasks').filter((task) => task.cpu_time !== null);
    if (!tasks.length) return [note('No sched_switch event tells of a task that ran here.')];
    const most = Math.max(...tasks.map((task) => task.cpu_time));
    return [
      table([
        { key: 'comm', title: 'task', cell: ({ comm, pid }) => [swatch(taskColour(pid)), comm] },
        { key: 'pid' },
        { key: 'cpu_time', title: 'CPU time', unit: 'duration' },
        { key: 'cpu_percent', title: 'of a CPU', unit: 'percent' },
        { key: 'runs', unit: 'count' },
        { key: 'preempted', unit: 'count' },
        { key: 'longest_run', title: 'longest run', unit: 'duration' },
        { key: '', style: 'wide', cell: (t) => [meter(t.cpu_time / most, taskColour(t.pid))] },
      ], tasks, ({ pid }) => goToTrack({}, `${selection().file}.state.${pid}`)),
      result.tables.tasks.more && note('The tasks with less time are left out.'),
      command(['summary']),
    ];
  },
};
