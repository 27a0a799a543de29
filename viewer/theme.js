// The canvas's colours, which style.css sets for the light and the dark theme.

import { changed } from './state.js';

export const theme = {
  paper: '', chrome: '', line: '', grid: '', ink: '', faint: '', accent: '', wash: '',
  running: '', runnable: '', blocked: '', sleeping: '', interrupted: '', unknown: '',
  idle: '', lost: '', path: '', lightness: '',
};
/** Spans are light in both themes. */
export const SPAN_INK = '#14171d';

const STATES = /** @type {const} */ (['running', 'runnable', 'blocked', 'sleeping', 'interrupted']);
const GOLDEN_ANGLE = 137.508;

function read() {
  const style = getComputedStyle(document.documentElement);
  for (const name of /** @type {(keyof theme)[]} */ (Object.keys(theme))) {
    theme[name] = style.getPropertyValue(`--${name}`).trim();
  }
}

/** @param {number} number @param {number} chroma */
function hue(number, chroma) {
  return `oklch(${theme.lightness} ${chroma} ${Math.round((number * GOLDEN_ANGLE) % 360)})`;
}

/** By pid, since a task's name can change. @param {number} pid */
export function taskColour(pid) {
  return pid > 0 ? hue(pid, 0.115) : theme.unknown;
}

/** @param {string} name */
export function nameColour(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 65521;
  return hue(hash, 0.08);
}

/** @param {string} state */
export function stateColour(state) {
  return theme[STATES.find((name) => name === state) ?? 'unknown'];
}

read();
matchMedia('(prefers-color-scheme: dark)').onchange = () => {
  read();
  changed();
};
