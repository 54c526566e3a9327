import { Toolbar, ToolbarButton } from '@jupyterlab/ui-components';
import { Panel, Widget } from '@lumino/widgets';

import type { Canvas } from './canvas';
import { chip, element, PENCIL, SVG } from './chips';
import { fitIcon, graphIcon } from './icons';
import { EDITED } from './marks';
import type { Look, State } from './protocol';
import { MAGIC } from './text';
import { Viewport } from './viewport';

const HINT = 'Click a node for details. Double-click to go to its cell.';

/** The side panel, with the live graph of the current notebook. */
export class GraphPanel extends Panel {
  static readonly ID = 'canvasdag-panel';

  private canvas: Canvas | undefined;
  private chosen: string | undefined;
  private lastActive: string | undefined;
  private readonly heading = element('span', 'side-file');
  private readonly notice = element('div', 'side-notice');
  private readonly details = element('div', 'side-details');
  private readonly legend = element('div', 'side-legend');
  private readonly viewport = new Viewport(
    name => {
      this.chosen = name;
      this.render();
    },
    name => void this.canvas?.goTo(name)
  );

  constructor(buttons: Record<string, Widget>) {
    super();
    this.id = GraphPanel.ID;
    this.title.icon = graphIcon;
    this.title.caption = 'Canvas';
    this.addClass('canvasdag-side');
    const toolbar = new Toolbar();
    const onClick = () => {
      this.viewport.fit();
    };
    const fit = new ToolbarButton({ icon: fitIcon, tooltip: 'Show the whole graph', onClick });
    for (const [name, item] of Object.entries({
      ...buttons,
      gap: Toolbar.createSpacerItem(),
      fit
    })) {
      toolbar.addItem(name, item);
    }
    const header = element(
      'div',
      'side-header',
      element('h2', 'side-title', 'Canvas'),
      this.heading
    );
    const parts = [this.notice, this.viewport.node, this.details, this.legend];
    this.addWidget(new Widget({ node: header }));
    this.addWidget(toolbar);
    this.addWidget(new Widget({ node: element('div', 'side-body', ...parts) }));
  }

  follow(canvas: Canvas | undefined): void {
    this.canvas?.changed.disconnect(this.render, this);
    this.canvas?.panel.title.changed.disconnect(this.render, this);
    this.canvas?.link.draw(false);
    this.canvas = canvas;
    this.chosen = this.lastActive = undefined;
    canvas?.changed.connect(this.render, this);
    canvas?.panel.title.changed.connect(this.render, this);
    this.viewport.fit();
    this.wake();
  }

  protected override onAfterShow(): void {
    this.wake();
  }

  protected override onAfterHide(): void {
    this.canvas?.link.draw(false);
  }

  protected override onAfterAttach(): void {
    this.wake();
  }

  private wake(): void {
    this.canvas?.link.draw(this.isVisible);
    this.render();
  }

  private render(): void {
    if (!this.isVisible) {
      return;
    }
    const { canvas } = this;
    const look = canvas?.link.nodes.size ? canvas.link.look : null;
    this.heading.textContent = canvas?.panel.title.label ?? '';
    this.toggleClass('canvasdag-mod-empty', !look);
    if (!canvas || !look) {
      this.notice.replaceChildren(...advice(canvas));
      this.viewport.show(null);
      return;
    }
    const active = canvas.active?.node?.name;
    const moved = active !== this.lastActive;
    this.viewport.show(canvas.link.picture.svg);
    if (moved) {
      this.chosen = this.lastActive = active;
    }
    if (moved && active) {
      this.viewport.reveal(active);
    }
    this.decorate(canvas, look);
    this.describe(canvas, look);
  }

  private decorate({ link, cells }: Canvas, { card: [width, height] }: Look): void {
    const { svg, cards } = link.picture;
    svg?.querySelectorAll('[data-decoration]').forEach(old => {
      old.remove();
    });
    const add = (name: string | undefined, decoration: string, shapes: string) => {
      const group = document.createElementNS(SVG, 'g');
      group.dataset.decoration = decoration;
      group.innerHTML = shapes;
      cards.get(name ?? '')?.append(group);
    };
    const ring = `<rect x="-3" y="-3" width="${width + 6}" height="${height + 6}" rx="11"/>`;
    add(this.lastActive, 'active', ring);
    add(this.chosen === this.lastActive ? undefined : this.chosen, 'chosen', ring);
    const pencil = `<g transform="translate(${width - 9} -3)"><circle cx="5" cy="5" r="9"/>${PENCIL}</g>`;
    for (const { node } of cells.filter(({ edited }) => edited)) {
      add(node?.name, 'edited', pencil);
    }
  }

  private describe(canvas: Canvas, look: Look): void {
    const nodes = [...canvas.link.nodes.values()];
    this.legend.replaceChildren(
      ...(Object.keys(look.states) as State[]).map(state => {
        const count = nodes.filter(node => node.state === state).length;
        return chip(state, `${count.toLocaleString()} ${state}`, look);
      })
    );
    const node = canvas.link.nodes.get(this.chosen ?? '');
    const edited = !!node && canvas.cellOf(node.name)?.edited;
    const lines = node
      ? [node.description, edited ? EDITED : '', node.headline, node.summary]
      : [HINT];
    const key = JSON.stringify([node?.title, node?.caption, lines]);
    // Rewriting the same text would take away the user's selection in it.
    if (this.details.dataset.key !== key) {
      this.details.dataset.key = key;
      const title = node && [
        element('b', 'side-name', node.title),
        chip(node.state, node.caption, look)
      ];
      this.details.replaceChildren(
        ...(title ? [element('div', 'side-heading', ...title)] : []),
        ...lines.filter(Boolean).map(line => element('div', 'side-line', ...withCode(line)))
      );
    }
  }
}

function advice(canvas: Canvas | undefined): (Node | string)[] {
  if (!canvas) {
    return ['Open a notebook to see its graph.'];
  }
  return withCode(
    canvas.link.loaded
      ? `No nodes yet. Start a cell with \`${MAGIC} NAME\` and run it.`
      : 'Run `%load_ext canvasdag` to see this notebook’s graph.'
  );
}

function withCode(text: string): (Node | string)[] {
  return text
    .split(/`([^`\n]+)`/)
    .map((part, i) => (i % 2 ? element('code', 'side-code', part) : part));
}
