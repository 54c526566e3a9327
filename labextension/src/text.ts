/** What can be told from a cell's text alone. The kernel has the last word on all of it. */

export const MAGIC = '%%canvas_node';
export const WORD = /[\p{ID_Start}_]\p{ID_Continue}*/gu;

export interface Header {
  name: string;
  kind: string;
}

export function headerOf(source: string): Header | null {
  const match = /^\s*%%canvas_node(?=\s|$)(.*)/.exec(source);
  if (!match) {
    return null;
  }
  const line = (match[1] ?? '').replace(/--desc[\s=]+("[^"]*"|'[^']*')/, '');
  const names = line.replace(/--(no-cache|manual|auto|remote)\b|--[\w-]+[\s=]+\S+/g, '');
  return {
    name: names.normalize('NFKC').match(WORD)?.[0] ?? '',
    kind: /--kind[\s=]+["']?(\w+)/.exec(line)?.[1]?.toLowerCase() ?? 'python'
  };
}

export function mentionsCanvasdag(source: string): boolean {
  return source.includes(MAGIC) || source.includes('canvasdag');
}
