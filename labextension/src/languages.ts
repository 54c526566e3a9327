import type { CodeEditor } from '@jupyterlab/codeeditor';

import type { Canvas } from './canvas';

const MIME_TYPES = new Map([
  ['sql', 'text/x-sql'],
  ['chart', 'text/x-yaml']
]);

/** Has the editor treat SQL nodes as SQL, and charts as YAML. */
export function setLanguages(canvas: Canvas): void {
  let special = new Map<CodeEditor.IModel, string>();
  // The notebook resets every cell's language whenever a kernel starts.
  const restore = (model: CodeEditor.IModel) => {
    model.mimeType = special.get(model) ?? model.mimeType;
  };
  canvas.changed.connect(() => {
    const before = special;
    special = new Map();
    for (const { model, header } of canvas.cells) {
      const mimeType = MIME_TYPES.get(header?.kind ?? '');
      if (mimeType) {
        special.set(model, mimeType);
        model.mimeTypeChanged.connect(restore);
        restore(model);
      }
    }
    for (const model of before.keys()) {
      if (!special.has(model) && !model.isDisposed) {
        model.mimeType = canvas.panel.content.codeMimetype;
      }
    }
  });
}
