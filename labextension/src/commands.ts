import type { JupyterFrontEnd } from '@jupyterlab/application';
import { CommandToolbarButton, stopIcon } from '@jupyterlab/ui-components';

import type { Canvas } from './canvas';
import { graphIcon, makeNodeIcon, outdatedIcon } from './icons';
import { canBecomeNode, makeNode } from './makeNode';
import type { NodeRecord } from './protocol';

export const SHOW = 'canvasdag:show';
export const REFRESH = 'canvasdag:refresh-outdated';
export const CANCEL = 'canvasdag:cancel';
export const MAKE_NODE = 'canvasdag:make-node';
export const COMMANDS = [SHOW, REFRESH, CANCEL, MAKE_NODE];

export function addCommands(
  { commands, shell }: JupyterFrontEnd,
  current: () => Canvas | undefined,
  panelId: string
): void {
  const describedBy = { args: { type: 'object', properties: {} } };
  const anyNode = (test: (node: NodeRecord) => boolean) => () =>
    [...(current()?.link.nodes.values() ?? [])].some(test);
  const add = (id: string, label: string, options: Parameters<typeof commands.addCommand>[1]) =>
    commands.addCommand(id, { label, caption: label, describedBy, ...options });

  add(SHOW, 'Show the Canvas', {
    icon: graphIcon,
    execute: () => {
      shell.activateById(panelId);
    }
  });
  // Enabled even when all is green: the kernel first looks for changed files and variables.
  add(REFRESH, 'Refresh Outdated Nodes', {
    icon: outdatedIcon,
    isEnabled: anyNode(() => true),
    execute: () => current()?.link.send({ type: 'refresh' })
  });
  add(CANCEL, 'Cancel the Refresh', {
    icon: stopIcon,
    isEnabled: anyNode(node => node.state === 'streaming'),
    execute: async () => {
      const canvas = current();
      const busy = canvas?.link.idle === false;
      canvas?.link.send({ type: 'cancel' });
      if (busy) {
        await canvas.panel.sessionContext.session?.kernel?.interrupt();
      }
    }
  });
  add(MAKE_NODE, 'Make This Cell a Node', {
    icon: makeNodeIcon,
    isEnabled: () => {
      const canvas = current();
      return !!canvas && canBecomeNode(canvas);
    },
    execute: () => {
      const canvas = current();
      if (canvas) {
        makeNode(canvas);
      }
    }
  });
}

export function button({ commands }: JupyterFrontEnd, id: string): CommandToolbarButton {
  return new CommandToolbarButton({ commands, id, label: '' });
}
