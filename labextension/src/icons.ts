import { LabIcon } from '@jupyterlab/ui-components';

function icon(name: string, path: string): LabIcon {
  return new LabIcon({
    name: `canvasdag:${name}`,
    svgstr:
      '<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">' +
      '<path class="jp-icon3" fill="none" stroke="#616161" stroke-width="2" ' +
      `stroke-linejoin="round" stroke-linecap="round" style="fill:none" d="${path}"/></svg>`
  });
}

export const graphIcon = icon('graph', 'M8 3h8v5H8zM2 16h8v5H2zM14 16h8v5h-8zM12 8v4M6 16v-4h12v4');
export const outdatedIcon = icon(
  'outdated',
  'M20.5 12a8.5 8.5 0 1 1-3-6.5M18.5 2v4.5H14M10.5 9l4.5 3-4.5 3z'
);
export const makeNodeIcon = icon('make-node', 'M3 5h18v14H3zM12 9v6M9 12h6');
export const fitIcon = icon('fit', 'M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5');
