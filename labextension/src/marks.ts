import type { Cell } from '@jupyterlab/cells';

import type { Canvas, NodeCell } from './canvas';
import { chip, type Mark } from './chips';

export const EDITED = 'Edited, not yet run';

/** Puts a state mark beside each node cell. */
export function markCells(canvas: Canvas): void {
  let shown = new Map<Cell, { key: string; element: HTMLElement }>();
  canvas.changed.connect(() => {
    const before = shown;
    shown = new Map();
    for (const each of canvas.cells) {
      const [mark, word, tooltip] = describe(each);
      const key = `${mark} ${tooltip}`;
      let item = before.get(each.cell);
      if (item?.key === key) {
        before.delete(each.cell);
      } else {
        item = { key, element: chip(mark, word, canvas.link.look) };
        item.element.classList.add('canvasdag-mark');
        item.element.title = tooltip;
        each.cell.node.append(item.element);
      }
      shown.set(each.cell, item);
    }
    before.forEach(({ element }) => {
      element.remove();
    });
  });
}

function describe({ node, edited }: NodeCell): [Mark, word: string, tooltip: string] {
  if (!node) {
    return ['unrun', 'not run', 'This cell has not declared a node in this kernel'];
  }
  if (edited) {
    return ['edited', 'edited', EDITED];
  }
  const words = {
    pending: 'pending',
    streaming: 'running',
    success: node.reused ? 'reused' : 'ran',
    error: 'error'
  };
  return [node.state, words[node.state], `${node.title} ${node.headline}`];
}
