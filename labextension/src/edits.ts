import type { Canvas } from './canvas';
import type { CellText } from './protocol';
import { headerOf } from './text';
import { throttled } from './timing';

/** Tells the kernel of cells that leave or come back. A move removes and adds, and so is neither. */
export function reportEdits(canvas: Canvas): void {
  const { panel, link } = canvas;
  const idsNow = () => new Set(canvas.codeCells.map(cell => cell.model.id));
  let known = idsNow();

  const compare = () => {
    if (panel.isDisposed) {
      return;
    }
    const before = known;
    known = idsNow();
    const removed = [...before].filter(id => !known.has(id));
    const homes = new Set([...link.nodes.values()].map(node => node.cell));
    const strays = canvas.codeCells
      .map(({ model }): CellText => [model.id, model.sharedModel.getSource()])
      .filter(([id, source]) => headerOf(source) && !(before.has(id) && homes.has(id)));
    if (removed.length || strays.some(([id]) => !before.has(id))) {
      link.send({ type: 'cells', removed, strays });
    }
  };
  panel.model?.cells.changed.connect(throttled(compare, 0), panel);
}
