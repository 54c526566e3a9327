import type { Look, State } from './protocol';

export const SVG = 'http://www.w3.org/2000/svg';
export const PENCIL = '<path d="M1 9l.5-2.4L7 1.1 8.9 3 3.4 8.5z" fill="currentColor"/>';
const DASH = '<path d="M2 5h6" stroke="currentColor" stroke-width="1.6" stroke-linecap="round"/>';

/** The last two are known only to the page. */
export type Mark = State | 'edited' | 'unrun';

export function element(tag: string, name: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.className = `canvasdag-${name}`;
  made.append(...children);
  return made;
}

/** A label with the colours and sign of a state. */
export function chip(mark: Mark, text: string, look: Look | null): HTMLElement {
  const sign = document.createElementNS(SVG, 'svg');
  sign.setAttribute('viewBox', '0 0 10 10');
  const made = element('span', 'badge', sign, text);
  made.dataset.state = mark;
  if (mark === 'edited' || mark === 'unrun' || !look) {
    sign.innerHTML = mark === 'edited' ? PENCIL : DASH;
  } else {
    const { fill, line, ink, mark: shapes } = look.states[mark];
    sign.innerHTML = shapes;
    Object.assign(made.style, { background: fill, borderColor: line, color: ink });
  }
  return made;
}
