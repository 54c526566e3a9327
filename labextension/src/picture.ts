import type { StateMessage } from './protocol';

/** The kernel's SVG picture of the graph, in which the kernel has escaped users' text. */
export class Picture {
  svg: SVGSVGElement | null = null;
  cards = new Map<string, SVGGElement>();

  clear(): void {
    this.svg = null;
    this.cards = new Map();
  }

  update({ picture, cards }: StateMessage): void {
    if (picture) {
      this.svg = parse(picture);
      this.cards = cardsOf(this.svg);
    } else if (cards && this.svg) {
      this.patch(this.svg, parse(cards));
    }
  }

  private patch(svg: SVGSVGElement, news: SVGSVGElement): void {
    for (const face of news.querySelectorAll('defs > g')) {
      if (!svg.querySelector(`#${face.id}`)) {
        svg.querySelector('defs')?.append(face);
      }
    }
    for (const [name, card] of cardsOf(news)) {
      // The element stays, or a change between two clicks would undo a double click.
      const shown = this.cards.get(name);
      shown?.setAttribute('data-state', card.dataset.state ?? '');
      shown?.replaceChildren(...card.children);
    }
  }
}

function parse(text: string): SVGSVGElement {
  const root = new DOMParser().parseFromString(text, 'image/svg+xml').documentElement;
  return document.adoptNode(root) as unknown as SVGSVGElement;
}

function cardsOf(svg: SVGSVGElement): Map<string, SVGGElement> {
  const cards = [...svg.querySelectorAll<SVGGElement>('[data-node]')];
  return new Map(cards.map(card => [card.dataset.node ?? '', card]));
}
