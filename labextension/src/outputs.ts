/**
 * Keeps outputs current in cells that the kernel's displays no longer reach: after a reload of the
 * page, and once a cell has been moved, pasted or brought back.
 */

import type { ICellModel } from '@jupyterlab/cells';
import { JSONExt, type JSONValue } from '@lumino/coreutils';

import { ranHere } from './batches';
import type { Canvas, NodeCell } from './canvas';
import type { NodeRecord, Outputs } from './protocol';
import { throttled } from './timing';

const PAUSE = 200;
const BEHIND = 'canvasdag-mod-behind';

export function mendOutputs(canvas: Canvas): void {
  const askedFor = new WeakMap<ICellModel, string>();
  const ask = () => {
    const nodes = [];
    for (const { cell, model, node } of canvas.cells.filter(isAdrift)) {
      if (node && askedFor.get(model) !== version(node)) {
        // The answer waits behind queued cells, and until then the output is known to be old.
        cell.toggleClass(BEHIND, askedFor.has(model));
        askedFor.set(model, version(node));
        nodes.push(node.name);
      }
    }
    if (nodes.length) {
      canvas.link.send({ type: 'outputs', nodes });
    }
  };
  canvas.changed.connect(throttled(ask, PAUSE));
  canvas.link.outputsArrived.connect((_, outputs) => {
    for (const [name, list] of Object.entries(outputs)) {
      const found = canvas.cellOf(name);
      if (found && isAdrift(found)) {
        replace(found, list);
      }
    }
  });
}

function version(node: NodeRecord): string {
  return JSON.stringify(node);
}

/** Outputs that the user has cleared stay cleared. */
function isAdrift({ cell, model }: NodeCell): boolean {
  return (
    !cell.isDisposed &&
    !ranHere.has(model) &&
    model.executionState !== 'running' &&
    model.outputs.length > 0
  );
}

function replace({ cell, model }: NodeCell, list: Outputs[string]): void {
  cell.removeClass(BEHIND);
  const shown = model.outputs.toJSON().map(output => (output.data ?? null) as JSONValue);
  const wanted = list.map(({ data }) => data);
  if (!JSONExt.deepEqual(shown, wanted)) {
    model.outputs.clear();
    model.trusted = true;
    list.forEach(output => model.outputs.add({ output_type: 'display_data', ...output }));
  }
}
