// Figures as the command line prints them.

import { trace } from './trace.js';

const grouped = new Intl.NumberFormat('en-US', { maximumFractionDigits: 3 });

/** @param {number} number */
export function count(number) {
  return grouped.format(number);
}

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/** @param {number} length */
export function duration(length) {
  if (trace.ticks) return counted(Math.round(length), 'tick');
  let [value, unit] = [length, 0];
  for (; value >= 999.5 && unit < 3; unit++) value /= 1000;
  const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${['ns', 'us', 'ms', 's'][unit]}`;
}

/** The clock's own reading, which may be too large for a number. @param {number} time */
export function absolute(time) {
  return BigInt(trace.start) + BigInt(Math.round(time));
}

/** @param {number} time */
export function timestamp(time, decimals = 6) {
  if (trace.ticks) return String(absolute(time));
  const unit = 10n ** BigInt(9 - decimals);
  const digits = String((absolute(time) + unit / 2n) / unit).padStart(decimals + 1, '0');
  return decimals ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits;
}

/** @param {string} comm @param {number} pid */
export function task(comm, pid) {
  return pid ? `${comm}-${pid}` : '<idle>';
}

/** @param {string | number | null} value @param {string} unit as of a table's column */
export function figure(value, unit) {
  if (typeof value !== 'number') return value ?? '';
  if (unit === 'duration') return duration(value);
  if (unit === 'time') return timestamp(value);
  if (unit === 'percent') return `${value.toFixed(1)}%`;
  return unit ? count(value) : String(value);
}
