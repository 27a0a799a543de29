// Making elements. A string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} id */
export function $(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties or only the class
 * @param {Child[]} children
 */
export function make(tag, properties, ...children) {
  const node = document.createElement(tag);
  if (typeof properties !== 'string') Object.assign(node, properties);
  else if (properties) node.className = properties;
  node.append(...present(children));
  return node;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, children) {
  parent.replaceChildren(...present(children));
}

/** @param {string} text @param {() => void} action */
export function button(text, action, className = '') {
  const node = make('button', className, text);
  node.onclick = (event) => {
    event.stopPropagation();
    action();
  };
  return node;
}

/** @param {string} text */
export function note(text) {
  return make('p', 'faint', text);
}

/** @param {Child[][]} parts what stands in each */
export function columns(...parts) {
  return make('div', 'columns', ...parts.map((part) => make('div', '', ...part)));
}

/** @param {([string, Child] | false)[]} pairs */
export function definitions(pairs) {
  return make('dl', '', ...pairs.flatMap(
    (pair) => (pair ? [make('dt', '', pair[0]), make('dd', '', pair[1])] : [])));
}

/** @param {string} colour */
export function swatch(colour) {
  const node = make('span', 'swatch');
  node.style.background = colour;
  return node;
}

/** @param {number} share from 0 to 1 @param {string} colour */
export function meter(share, colour) {
  const node = make('span', share ? 'meter' : '');
  Object.assign(node.style, { width: `${100 * share}%`, background: colour });
  return node;
}

/** Sizes and clears a canvas, to be drawn on in CSS pixels. @param {HTMLElement} element */
export function surface(element) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
  }
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = '11px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  return { pen, width, height };
}

/**
 * Follows a press to its release. A press that moves under 4 pixels is a click.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} move
 * @param {(dragged: boolean) => void} [release]
 */
export function drag(press, move, release) {
  const target = /** @type {HTMLElement} */ (press.currentTarget);
  const end = new AbortController();
  let dragged = false;
  target.setPointerCapture(press.pointerId);
  target.addEventListener('pointermove', (event) => {
    dragged ||= Math.hypot(event.x - press.x, event.y - press.y) >= 4;
    if (dragged) move(event);
  }, end);
  target.addEventListener('pointerup', () => release?.(dragged), end);
  target.addEventListener('lostpointercapture', () => end.abort(), end);
}
