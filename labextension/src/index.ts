import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { announceBatches } from './batches';
import { Canvas } from './canvas';
import { addCommands, button, CANCEL, COMMANDS, MAKE_NODE, REFRESH, SHOW } from './commands';
import { loadAhead } from './cursor';
import { reportEdits } from './edits';
import { setLanguages } from './languages';
import { markCells } from './marks';
import { mendOutputs } from './outputs';
import { GraphPanel } from './panel';
import { throttled } from './timing';

const FEATURES = [markCells, setLanguages, reportEdits, mendOutputs, loadAhead];

function activate(
  app: JupyterFrontEnd,
  tracker: INotebookTracker,
  palette: ICommandPalette | null,
  restorer: ILayoutRestorer | null
): void {
  const canvases = new WeakMap<NotebookPanel, Canvas>();
  const updateButtons = throttled(() => {
    for (const id of [REFRESH, CANCEL, MAKE_NODE]) {
      app.commands.notifyCommandChanged(id);
    }
  }, 100);

  const canvasOf = (notebook: NotebookPanel | null | undefined): Canvas | undefined => {
    if (!notebook) {
      return undefined;
    }
    let canvas = canvases.get(notebook);
    if (!canvas) {
      canvases.set(notebook, (canvas = new Canvas(notebook)));
      for (const feature of FEATURES) {
        feature(canvas);
      }
      canvas.changed.connect(updateButtons);
      addButtonsOnFirstUse(app, canvas);
    }
    return canvas;
  };

  addCommands(app, () => canvasOf(tracker.currentWidget), GraphPanel.ID);
  COMMANDS.forEach(command => palette?.addItem({ command, category: 'Canvas' }));
  announceBatches(context => canvasOf(tracker.find(each => each.sessionContext === context)));

  const panel = new GraphPanel({ refresh: button(app, REFRESH), cancel: button(app, CANCEL) });
  app.shell.add(panel, 'right', { rank: 50 });
  restorer?.add(panel, GraphPanel.ID);

  tracker.forEach(canvasOf);
  tracker.widgetAdded.connect((_, notebook) => canvasOf(notebook));
  const followCurrent = () => {
    panel.follow(canvasOf(tracker.currentWidget));
    updateButtons();
  };
  tracker.currentChanged.connect(followCurrent);
  followCurrent();
}

function addButtonsOnFirstUse(app: JupyterFrontEnd, canvas: Canvas): void {
  const add = () => {
    canvas.changed.disconnect(add);
    const { toolbar } = canvas.panel;
    for (const id of [MAKE_NODE, REFRESH, SHOW]) {
      const item = button(app, id);
      if (!toolbar.insertAfter('cellType', id, item)) {
        toolbar.addItem(id, item);
      }
    }
  };
  canvas.changed.connect(add);
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'canvasdag:plugin',
  description: 'The graph of nodes, marks beside node cells, and Run All side by side.',
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, ILayoutRestorer],
  activate
};

export default plugin;
