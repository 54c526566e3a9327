import type { Canvas } from './canvas';
import { WORD } from './text';
import { debounced } from './timing';

const PAUSE = 300;

/** While the kernel is idle, has it load the nodes that the cell under the cursor names. */
export function loadAhead(canvas: Canvas): void {
  const { panel, link } = canvas;
  let asked = '';

  const ask = debounced(() => {
    const model = panel.isDisposed ? null : panel.content.activeCell?.model;
    if (model?.type !== 'code' || !link.idle) {
      return;
    }
    const source = model.sharedModel.getSource();
    const words = new Set(source.toLowerCase().match(WORD));
    const named = [...link.nodes.values()]
      .filter(node => node.state === 'success' && node.cell !== model.id)
      .flatMap(node => node.title.toLowerCase().split(', '))
      .filter(name => words.has(name));
    // Each message makes the kernel busy for a moment, so none is sent twice.
    const question = [link.serial, ...named].join(' ');
    if (named.length && question !== asked) {
      asked = question;
      link.send({ type: 'cursor', source });
    }
  }, PAUSE);
  canvas.changed.connect(ask);
  panel.sessionContext.statusChanged.connect(ask, panel);
}
