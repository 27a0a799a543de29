// A box for SQL, and the tables that the recording stored in the file.

import { button, make, meter, note } from './dom.js';
import { counted } from './format.js';
import { jump } from './jump.js';
import { menu, selection } from './selection.js';
import { snapshot } from './snapshot.js';
import { go, view } from './state.js';
import { table } from './table.js';
import { theme } from './theme.js';
import { ask, trace } from './trace.js';

/** @import {Result, Table} from './protocol.js' */
/** @import {Entry} from './result.js' */
/** @import {Column} from './table.js' */

const EXAMPLE = 'SELECT ts, duration, comm, pid FROM wakeups ORDER BY duration DESC LIMIT 20';

/** What a click on a row does, if the rows have a time. @param {Table['columns']} columns */
function jumper(columns) {
  const place = (/** @type {RegExp} */ name) => columns.findIndex((each) => name.test(each.name));
  const time = columns.findIndex(({ unit }) => unit === 'time');
  if (time < 0) return undefined;
  return (/** @type {Entry} */ row) => {
    const [start, length] = [row[time], row[place(/^duration(_ns)?$/)]];
    if (typeof start !== 'number') return;
    const end = start + (typeof length === 'number' ? Math.max(length, 0) : 0);
    jump({ start, end, pid: row[place(/^pid$/)], cpu: row[place(/^cpu$/)] });
  };
}

/** Columns go by place, as two may have one name. @param {Result} result @param {RegExp} [bar] */
function grid(result, bar) {
  const { columns, rows, more } = result.tables.result;
  const weight = columns.findIndex(({ name }) => bar?.test(name));
  const most = Math.max(...rows.map((row) => Number(row[weight]) || 0), 1);
  /** @type {Column[]} */
  const shown = columns.map(({ name, unit }, i) => ({ key: String(i), title: name, unit }));
  shown.push({
    key: '', style: 'wide', cell: (row) => [meter((Number(row[weight]) || 0) / most, theme.accent)],
  });
  return [table(shown, rows, jumper(columns)),
    note(`${more ? 'The first ' : ''}${counted(rows.length, 'row')}`), ...result.notes.map(note)];
}

/** @type {import('./panel.js').Tab} */
export const sqlTab = {
  id: 'sql',
  title: 'SQL',
  offered: () => !snapshot,
  controls() {
    const box = make('textarea', {
      value: view.sql, placeholder: EXAMPLE, rows: 2, spellcheck: false, ariaLabel: 'SQL',
    });
    const run = () => go({ sql: box.value.trim() || EXAMPLE });
    box.dataset.bind = 'sql';
    box.onkeydown = (event) => {
      if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) run();
    };
    return [box, button('Run', run, 'primary')];
  },
  key: () => [selection(), view.sql],
  async answer(signal) {
    if (view.sql) return grid(await ask('sql', { ...selection(), q: view.sql }, signal));
    return [note('Ctrl+Enter runs the query on the selection. A row with a time leads to it. '
      + 'The tables are events, runs, wakeups, spans and one for each event: '
      + 'see trace-cmd-query(1).')];
  },
};

/** @type {import('./panel.js').Tab} */
export const storedTab = {
  id: 'stored',
  title: 'Histograms',
  offered: () => trace.stored.length > 0,
  controls: () => [
    menu('stored', 'Stored table', trace.stored.map((name, i) => [i ? name : '', name])),
    make('span', 'faint', 'These are of the whole recording, whatever is selected.')],
  key: () => view.stored,
  async answer(signal) {
    const stored = view.stored || trace.stored[0];
    const query = snapshot ? { stored } : { q: `SELECT * FROM "${stored.replaceAll('"', '""')}"` };
    return grid(await ask('sql', query, signal), /^(hitcount|count|value)$/);
  },
};
