import type { Canvas } from './canvas';
import { headerOf, MAGIC, WORD } from './text';

const LOAD = '%load_ext canvasdag';
const SQL_MAGIC = /^\s*%%sql[ \t]*\n/;
const SQL =
  /^\s*(--.*\s+)*(select\s+[^\s=.(]|with\s+(recursive\s+)?\w+\s+as\s*\(|from\s+(?![\w.]+\s+import\b))/i;
const ASSIGNMENT = /^([\p{ID_Start}_]\p{ID_Continue}*)\s*=(?!=)/gmu;

export function canBecomeNode({ panel }: Canvas): boolean {
  const model = panel.content.activeCell?.model;
  const source = model?.sharedModel.getSource().replace(SQL_MAGIC, '') ?? '';
  return model?.type === 'code' && !source.trimStart().startsWith('%%');
}

/** Gives the active cell a header, and selects the name so that it can be typed over. */
export function makeNode(canvas: Canvas): void {
  const notebook = canvas.panel.content;
  const cell = notebook.activeCell;
  if (!cell || !canBecomeNode(canvas)) {
    return;
  }
  const sources = canvas.codeCells.map(({ model }) => model.sharedModel.getSource());
  const taken = new Set([
    ...sources.map(each => headerOf(each)?.name),
    ...canvas.link.nodes.keys()
  ]);
  const source = cell.model.sharedModel.getSource();
  const replaced = SQL_MAGIC.exec(source)?.[0].length ?? 0;
  const isSql = replaced > 0 || SQL.test(source);
  const name = nameFor(isSql ? '' : source, taken);
  cell.model.sharedModel.updateSource(
    0,
    replaced,
    `${MAGIC} ${name}${isSql ? ' --kind sql' : ''}\n`
  );
  if (!canvas.link.loaded && !sources.some(each => each.includes(LOAD))) {
    const above = notebook.widgets.indexOf(cell);
    notebook.model?.sharedModel.insertCell(above, { cell_type: 'code', source: LOAD });
    notebook.activeCellIndex = above + 1;
  }
  notebook.mode = 'edit';
  cell.editor?.focus();
  const column = MAGIC.length + 1;
  cell.editor?.setSelection({
    start: { line: 0, column },
    end: { line: 0, column: column + name.length }
  });
}

/** The variable that the cell assigns last, unless it reads it first: no node reads itself. */
function nameFor(source: string, taken: Set<string | undefined>): string {
  const assignments = [...source.matchAll(ASSIGNMENT)];
  const name = assignments.at(-1)?.[1];
  const first = assignments.find(match => match[1] === name);
  if (name && first && !taken.has(name)) {
    const upToEnd = source.slice(0, (source + '\n').indexOf('\n', first.index));
    if (upToEnd.match(WORD)?.filter(word => word === name).length === 1) {
      return name;
    }
  }
  let number = 1;
  while (taken.has(`node_${number}`)) {
    number++;
  }
  return `node_${number}`;
}
