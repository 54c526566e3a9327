import { element } from './chips';

const MARGIN = 8;
const READABLE = 0.5;
const CLOSE_UP = 0.75;
const MOST_ZOOM = 2;
const DRAG = 4;

interface Point {
  x: number;
  y: number;
}

/** Pans and zooms a picture. It follows the graph and the chosen card until the user takes hold. */
export class Viewport {
  readonly node = element('div', 'viewport');
  private svg: SVGSVGElement | null = null;
  private size = { width: 1, height: 1 };
  private centre: Point = { x: 0, y: 0 };
  private zoom = 1;
  private following = true;
  private revealed = '';

  constructor(onClick: (name: string) => void, onDoubleClick: (name: string) => void) {
    const { node } = this;
    const pointing = (act: (name: string) => void) => (event: MouseEvent) => {
      const under = document.elementFromPoint(event.clientX, event.clientY);
      const name = under?.closest<SVGGElement>('[data-node]')?.dataset.node;
      if (name !== undefined) {
        act(name);
      }
    };
    node.addEventListener('dblclick', pointing(onDoubleClick));
    node.addEventListener('pointerdown', event => {
      this.drag(event, pointing(onClick));
    });
    node.addEventListener('wheel', this.wheel.bind(this), { passive: false });
    new ResizeObserver(this.place.bind(this)).observe(node);
  }

  show(svg: SVGSVGElement | null): void {
    if (svg !== this.svg) {
      this.svg = svg;
      this.node.replaceChildren(...(svg ? [svg] : []));
      if (svg) {
        const length = (name: string) => Number(svg.getAttribute(name)) - 2 * MARGIN;
        this.size = { width: length('width'), height: length('height') };
        svg.setAttribute('aria-label', 'The graph of nodes');
      }
      this.place();
    }
  }

  /** Bring a card into view, close enough to read. */
  reveal(name: string): void {
    this.revealed = name;
    const { card } = this;
    if (card && !this.following && !this.shows(card)) {
      this.centre = centreOf(card);
    }
    this.place();
  }

  /** Show the whole graph, and follow it again. */
  fit(): void {
    this.following = true;
    this.revealed = '';
    this.place();
  }

  private get card(): SVGGElement | null | undefined {
    return this.svg?.querySelector<SVGGElement>(`[data-node="${CSS.escape(this.revealed)}"]`);
  }

  private place(): void {
    const { clientWidth: width, clientHeight: height } = this.node;
    if (!this.svg || !width || !height) {
      return;
    }
    if (this.following) {
      const room = 3 * MARGIN;
      const whole = Math.min(
        1,
        (width - room) / this.size.width,
        (height - room) / this.size.height
      );
      const card = whole < READABLE ? this.card : undefined;
      this.zoom = card ? CLOSE_UP : whole;
      const { x, y } = card ? centreOf(card) : { x: 0, y: 0 };
      this.centre = {
        x: withinGraph(x, this.size.width, (width - room) / this.zoom),
        y: withinGraph(y, this.size.height, (height - room) / this.zoom)
      };
    }
    const [across, down] = [width / this.zoom, height / this.zoom];
    const corner = [this.centre.x - across / 2, this.centre.y - down / 2];
    this.svg.setAttribute('viewBox', [...corner, across, down].join(' '));
  }

  private shows(card: SVGGElement): boolean {
    const [inner, outer] = [card.getBoundingClientRect(), this.node.getBoundingClientRect()];
    const across = inner.left >= outer.left && inner.right <= outer.right;
    return across && inner.top >= outer.top && inner.bottom <= outer.bottom;
  }

  private drag(press: PointerEvent, onClick: (event: MouseEvent) => void): void {
    if (press.button !== 0) {
      return;
    }
    const start = this.centre;
    const released = new AbortController();
    const { signal } = released;
    let moved = false;
    const move = (event: PointerEvent) => {
      const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
      moved ||= Math.hypot(dx, dy) > DRAG;
      if (moved) {
        this.following = false;
        this.centre = { x: start.x - dx / this.zoom, y: start.y - dy / this.zoom };
        this.place();
      }
    };
    const release = (event: PointerEvent) => {
      released.abort();
      if (!moved) {
        onClick(event);
      }
    };
    document.addEventListener('pointermove', move, { signal });
    document.addEventListener('pointerup', release, { signal });
    document.addEventListener('pointercancel', release, { signal });
  }

  /** Zooms about the pointer. */
  private wheel(event: WheelEvent): void {
    event.preventDefault();
    const box = this.node.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20);
    const least =
      Math.min(READABLE, box.width / this.size.width, box.height / this.size.height) / 2;
    const zoom = Math.max(least, Math.min(MOST_ZOOM, this.zoom * Math.exp(-pixels / 400)));
    const shift = 1 / this.zoom - 1 / zoom;
    this.centre = {
      x: this.centre.x + (event.clientX - box.left - box.width / 2) * shift,
      y: this.centre.y + (event.clientY - box.top - box.height / 2) * shift
    };
    this.zoom = zoom;
    this.following = false;
    this.place();
  }
}

/** The nearest middle from which a view of this `span` wastes no room outside the graph. */
function withinGraph(middle: number, length: number, span: number): number {
  return span >= length ? length / 2 : Math.max(span / 2, Math.min(length - span / 2, middle));
}

function centreOf(card: SVGGElement): Point {
  const box = card.getBBox();
  const { e: left, f: top } = card.transform.baseVal.getItem(0).matrix;
  return { x: left + box.x + box.width / 2, y: top + box.y + box.height / 2 };
}
