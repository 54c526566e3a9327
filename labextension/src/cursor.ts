import type { Canvas } from './canvas';
import { WORD } from './text';
import { debounced } from './timing';

const PAUSE = 300;

/** While the kernel is idle, has it load the nodes that the cell under the cursor names. */
export function loadAhead(canvas: Canvas): void {
  const { panel, link } = canvas;
  let asked = '';
  let waiting = false;

  const ask = () => {
    waiting = !link.idle;
    const model = panel.isDisposed ? null : panel.content.activeCell?.model;
    if (model?.type !== 'code' || waiting) {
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
  };
  canvas.changed.connect(debounced(ask, PAUSE));
  panel.sessionContext.statusChanged.connect(() => {
    if (waiting) {
      ask();
    }
  }, panel);
}
