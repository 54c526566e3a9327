import type { Cell, ICodeCellModel } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';

import { Link } from './link';
import type { NodeRecord } from './protocol';
import { headerOf, mentionsCanvasdag, type Header } from './text';
import { throttled } from './timing';

const FRAME = 20;

/** A code cell that declares a node, or did when it last ran. */
export interface NodeCell {
  cell: Cell;
  model: ICodeCellModel;
  source: string;
  header: Header | null;
  node: NodeRecord | undefined;
  edited: boolean;
}

/** One open notebook: which of its cells belongs to which of its kernel's nodes. */
export class Canvas {
  readonly link: Link;
  /** Emitted only once the notebook is seen to use canvasdag. */
  readonly changed = new Signal<this, void>(this);
  cells: NodeCell[] = [];
  used = false;

  constructor(readonly panel: NotebookPanel) {
    this.link = new Link(panel.sessionContext);
    const update = throttled(() => {
      this.update();
    }, FRAME);
    this.link.changed.connect(update);
    panel.content.modelContentChanged.connect(update);
    panel.content.activeCellChanged.connect(update);
    void panel.context.ready.then(update);
    panel.disposed.connect(() => {
      this.link.dispose();
      Signal.clearData(this);
    });
  }

  get codeCells(): Cell[] {
    return this.panel.content.widgets.filter(cell => cell.model.type === 'code');
  }

  get active(): NodeCell | undefined {
    return this.cells.find(({ cell }) => cell === this.panel.content.activeCell);
  }

  cellOf(name: string): NodeCell | undefined {
    return this.cells.find(({ node }) => node?.name === name);
  }

  async goTo(name: string): Promise<void> {
    const notebook = this.panel.content;
    const cell = this.cellOf(name)?.cell;
    if (cell) {
      notebook.deselectAll();
      notebook.activeCellIndex = notebook.widgets.indexOf(cell);
      this.panel.activate();
      await notebook.scrollToCell(cell, 'smart');
    }
  }

  private update(): void {
    if (this.panel.isDisposed) {
      return;
    }
    const cells = this.codeCells.map(cell => {
      const model = cell.model as ICodeCellModel;
      return { cell, model, source: model.sharedModel.getSource() };
    });
    this.used ||= this.link.loaded || cells.some(({ source }) => mentionsCanvasdag(source));
    if (!this.used) {
      return;
    }
    this.link.start();
    const ids = new Set<string | null>(cells.map(({ model }) => model.id));
    const nodes = [...this.link.nodes.values()];
    const byCell = new Map(nodes.map(node => [node.cell, node]));
    // An old notebook's cells get new ids on each load, so they are found by name.
    const lost = new Map(nodes.filter(n => n.cell && !ids.has(n.cell)).map(n => [n.name, n]));
    this.cells = cells.flatMap(each => {
      const header = headerOf(each.source);
      const node = byCell.get(each.model.id) ?? lost.get(header?.name ?? '');
      lost.delete(node?.name ?? '');
      const edited = !!node && node.source?.trim() !== each.source.trim();
      return header || node ? [{ ...each, header, node, edited }] : [];
    });
    this.changed.emit();
  }
}
