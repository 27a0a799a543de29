// The script of the SVG that `trace-cmd flamegraph` writes. It is a classic script, as SVG has no
// modules, and it only ever moves names as text.
'use strict';

/** @typedef {{node: SVGElement, left: number, weight: number, y: number, name: string}} Box */

const $ = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const input = /** @type {HTMLInputElement} */ ($('search'));
/** @type {Box[]} */
const boxes = Array.from($('frames').querySelectorAll('svg'), (node) => ({
  node,
  left: Number(node.dataset.left),
  weight: Number(node.dataset.weight),
  y: Number(node.getAttribute('y')),
  name: node.querySelector('text')?.textContent ?? '',
}));
let focused = boxes[0];

/** @param {Event} event */
function boxOf(event) {
  return boxes.find((box) => box.node.contains(/** @type {Node} */ (event.target))) ?? focused;
}

/** @param {Box} to */
function zoom(to) {
  const pixels = document.documentElement.getBoundingClientRect().width;
  focused = to;
  for (const { node, left, weight, y } of boxes) {
    const overlaps = left < to.left + to.weight && left + weight > to.left;
    const caller = y > to.y;
    const share = caller ? 1 : weight / to.weight;
    const hidden = !overlaps || share * pixels < 0.2;
    node.classList.toggle('hidden', hidden);
    if (hidden) continue;
    node.classList.toggle('caller', caller);
    node.classList.toggle('narrow', share * pixels < 16);
    node.setAttribute('x', `${caller ? 0 : (100 * (left - to.left)) / to.weight}%`);
    node.setAttribute('width', `${100 * share}%`);
  }
  $('reset').classList.toggle('hidden', to === boxes[0]);
}

/** @param {string} text @returns {(name: string) => boolean} */
function matcher(text) {
  try {
    const pattern = new RegExp(text, 'i');
    return (name) => pattern.test(name);
  } catch {
    return (name) => name.includes(text);
  }
}

function search() {
  const text = input.value;
  const matches = matcher(text);
  let sum = 0;
  let end = 0;
  for (const { node, left, weight, name } of boxes.slice(1)) {
    const found = text !== '' && matches(name);
    node.classList.toggle('found', found);
    // Callers come first, and their callees must not count twice.
    if (found && left >= end) {
      sum += weight;
      end = left + weight;
    }
  }
  const share = (100 * sum) / boxes[0].weight;
  $('found').textContent = text ? `Found: ${share.toFixed(1)}%` : '';
}

$('frames').onclick = (event) => zoom(boxOf(event));
$('frames').onmouseover = (event) => {
  $('details').textContent = boxOf(event).node.querySelector('title')?.textContent ?? '';
};
$('reset').onclick = () => zoom(boxes[0]);
input.oninput = search;
window.onresize = () => zoom(focused);
window.onkeydown = (event) => {
  if (event.key === 'Escape') {
    input.value = '';
    search();
    zoom(boxes[0]);
  } else if (event.key === '/' && event.target !== input) {
    event.preventDefault();
    input.focus();
  }
};
document.documentElement.setAttribute('width', '100%');
$('tools').classList.remove('hidden');
zoom(focused);
