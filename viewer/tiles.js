// What the tracks on screen hold. The last answer is drawn, stretched, until the next one comes.

import { changed } from './state.js';
import { ask, fail, known, trace } from './trace.js';

/** @import {Item, Step} from './protocol.js' */
/** @typedef {{items: Item[], steps: Step[], names: string[], until: number}} Tile */

const MOST_TRACKS = 256;
const MOST_PIXELS = 8192;
const KEPT_TRACKS = 512;
/** A request that a gesture has passed may go on this long, or a steady one would get no answer. */
const GRACE_MS = 120;
/** How soon to ask again for a part that had no index yet. */
const RETRY_MS = 200;

export class TileCache {
  /** @type {Map<string, Tile & {range: string, expires: number}>} */
  #tiles = new Map();
  /** @type {{key: string, control: AbortController, timer: number} | null} */
  #request = null;
  #failed = '';

  /** @param {string} id @returns {Tile | undefined} */
  get(id) {
    return this.#tiles.get(id);
  }

  /**
   * Asks for what is missing or stale.
   * @param {string[]} ids
   * @param {number[]} times
   * @param {number} pixels
   * @returns {boolean} whether it has everything
   */
  want(ids, times, pixels) {
    const [from, to] = [Math.floor(times[0]), Math.ceil(times[1])];
    const width = Math.min(Math.ceil(pixels), MOST_PIXELS);
    const range = `${from} ${to} ${width}`;
    const missing = [...new Set(ids)].filter((id) => {
      const tile = this.#tiles.get(id);
      return tile?.range !== range || tile.expires <= performance.now();
    }).slice(0, MOST_TRACKS);
    const key = `${range} ${missing}`;
    const request = this.#request;
    if (request && request.key !== key) {
      request.timer ||= setTimeout(() => request.control.abort(), GRACE_MS);
    } else if (!request && missing.length && key !== this.#failed) {
      this.#load(key, missing, range, { from, to, width, tracks: missing.join() });
    }
    const whole = !missing.length && ids.every((id) => this.#tiles.get(id)?.expires === Infinity);
    return whole || key === this.#failed;
  }

  /**
   * @param {string} key
   * @param {string[]} ids
   * @param {string} range
   * @param {import('./server.js').Query} query
   */
  async #load(key, ids, range, query) {
    const control = new AbortController();
    this.#request = { key, control, timer: 0 };
    try {
      const { names, until, tracks } = await ask('tiles', query, control.signal);
      const whole = until >= Math.min(Number(query.to), trace.duration);
      const expires = whole ? Infinity : performance.now() + RETRY_MS;
      if (!whole) setTimeout(changed, RETRY_MS + 1);
      for (const id of ids) {
        this.#tiles.delete(id);
        this.#tiles.set(id, { items: [], steps: [], ...tracks[id], names, until, range, expires });
      }
      for (const id of [...this.#tiles.keys()].slice(0, -KEPT_TRACKS)) this.#tiles.delete(id);
      if (this.#failed) this.#failed = known.failure = '';
    } catch (error) {
      if (!control.signal.aborted) {
        this.#failed = key;
        fail(error);
      }
    }
    this.#request = null;
    changed();
  }
}

export const tiles = new TileCache();
