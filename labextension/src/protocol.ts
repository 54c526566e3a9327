/** What the page and canvasdag/kernel/frontend say to each other. */

import type { JSONObject } from '@lumino/coreutils';

/** The id of the comm, and the key of the stamp in a request's metadata. */
export const NAME = 'canvasdag';

export type State = 'pending' | 'streaming' | 'success' | 'error';

export interface NodeRecord {
  name: string;
  title: string;
  description: string;
  state: State;
  reused: boolean;
  headline: string;
  caption: string;
  summary: string;
  /** The id of the cell that declared it, and that cell's text at the time. */
  cell: string | null;
  source: string | null;
}

export interface Look {
  states: Record<State, { fill: string; line: string; ink: string; mark: string }>;
  card: [width: number, height: number];
}

export interface StateMessage {
  type: 'state';
  serial: number;
  nodes: NodeRecord[];
  removed: string[];
  /** Present when the message holds every node. */
  look?: Look;
  /** SVG of the whole graph, or of the cards that changed. */
  picture?: string;
  cards?: string;
}

export type Outputs = Record<string, { data: JSONObject; metadata: JSONObject }[]>;

export type FromKernel =
  | StateMessage
  | { type: 'serial'; serial: number }
  | { type: 'outputs'; outputs: Outputs }
  | { type: 'closed' };

export type CellText = [id: string, source: string];

export type ToKernel =
  | { type: 'cells'; removed: string[]; strays: CellText[] }
  | { type: 'outputs'; nodes: string[] }
  | { type: 'cursor'; source: string }
  | { type: 'refresh' | 'cancel' };
