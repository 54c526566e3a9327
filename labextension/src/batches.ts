/**
 * Tells the kernel which cells are queued together.
 *
 * JupyterLab sends a batch cell by cell, and has no signal that names the batch beforehand. So
 * cells are held back for one microtask, by which time all have come, and the batch travels in the
 * requests' own metadata. It can then be neither late nor stale, even on a kernel that has yet to
 * load canvasdag.
 */

import type { ISessionContext } from '@jupyterlab/apputils';
import { CodeCell, type ICellModel } from '@jupyterlab/cells';
import type { JSONObject } from '@lumino/coreutils';

import type { Canvas } from './canvas';
import { NAME, type CellText } from './protocol';
import { headerOf, mentionsCanvasdag } from './text';

interface Held {
  cell: CodeCell;
  send: (extra: JSONObject) => void;
}

/** Cells that this page has run. Only these get the kernel's updates to their outputs. */
export const ranHere = new WeakSet<ICellModel>();

const held = new Map<Canvas, Held[]>();
const sentCounts = new WeakMap<object, number>();

export function announceBatches(canvasOf: (context: ISessionContext) => Canvas | undefined): void {
  const execute = CodeCell.execute;
  CodeCell.execute = (cell, context, metadata) => {
    const canvas = canvasOf(context);
    const source = cell.model.sharedModel.getSource();
    if (!canvas || !(canvas.used || held.has(canvas) || mentionsCanvasdag(source))) {
      return execute(cell, context, metadata);
    }
    return new Promise(resolve => {
      hold(canvas, {
        cell,
        send: extra => {
          resolve(execute(cell, context, { ...metadata, ...extra }));
        }
      });
    });
  };
}

function hold(canvas: Canvas, item: Held): void {
  const batch = held.get(canvas) ?? [];
  if (batch.push(item) === 1) {
    held.set(canvas, batch);
    queueMicrotask(() => {
      held.delete(canvas);
      sendBatch(canvas, batch);
    });
  }
}

function sendBatch(canvas: Canvas, batch: Held[]): void {
  const kernel = canvas.panel.sessionContext.session?.kernel;
  const sent = batch.filter(({ cell }) => !cell.isDisposed && textOf(cell)[1].trim());
  const texts = sent.map(({ cell }) => textOf(cell));
  const first = (kernel && sentCounts.get(kernel)) ?? 0;
  // The first node cell repeats the list, for a kernel that loads canvasdag in this very batch.
  const carriers = [0, texts.findIndex(([, source]) => headerOf(source))];
  // JupyterLab also lists cells that were cut and pasted, or whose deletion was undone.
  const present = new Set(canvas.codeCells.map(cell => cell.model.id));
  const deletedCells = (canvas.panel.model?.deletedCells ?? []).filter(id => !present.has(id));
  for (const item of batch) {
    const index = sent.indexOf(item);
    if (!kernel || index < 0) {
      item.send({});
      continue;
    }
    const rest = carriers.includes(index) ? texts.slice(index) : [];
    sentCounts.set(kernel, first + index + 1);
    ranHere.add(item.cell.model);
    item.send({
      deletedCells,
      [NAME]: { page: kernel.clientId, number: first + index, batch: rest }
    });
  }
}

function textOf({ model }: CodeCell): CellText {
  return [model.id, model.sharedModel.getSource()];
}
