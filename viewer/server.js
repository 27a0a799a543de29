// Questions to `trace-cmd view`, as protocol.js describes them.

/** @import {Events, Field, Result, Span, Tiles, Trace, Track} from './protocol.js' */
/** @typedef {Record<string, string | number | string[] | undefined>} Query */
/**
 * @typedef {{trace: Trace, tracks: {tracks: Track[]}, fields: {fields: Field[]}, tiles: Tiles,
 *   span: {span: Span | null}, events: Events, analysis: Result, sql: Result, cases: Result
 * }} Answers
 */

/** An analysis may read the whole trace, so going back to one must not repeat it. */
const KEPT_ANALYSES = 24;
/** @type {Map<string, unknown>} */
const kept = new Map();

/** @param {string} question @param {Query} query @param {AbortSignal} [signal] */
export async function askServer(question, query, signal) {
  const parts = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    for (const each of [value ?? []].flat()) parts.append(name, String(each));
  }
  const address = `api/${question}?${parts}`;
  if (kept.has(address)) return kept.get(address);
  const response = await fetch(address, { signal }).catch(() => {
    throw new Error('trace-cmd view does not answer. It may have ended.');
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error, { cause: answer.hint });
  if (question === 'analysis') kept.set(address, answer);
  if (kept.size > KEPT_ANALYSES) kept.delete([...kept.keys()][0]);
  return answer;
}
