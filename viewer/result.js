// Reading the tables of an answer.

/** @import {Result} from './protocol.js' */
/** A row by the names of its columns. @typedef {Record<string, any>} Entry */

/** @param {Result} result @param {string} name @returns {Entry[]} */
export function entries(result, name) {
  const { columns, rows } = result.tables[name] ?? { columns: [], rows: [] };
  return rows.map((row) => Object.fromEntries(row.map((value, i) => [columns[i].name, value])));
}
