import type { ISessionContext } from '@jupyterlab/apputils';
import { KernelMessage } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { Picture } from './picture';
import {
  NAME,
  type FromKernel,
  type Look,
  type NodeRecord,
  type Outputs,
  type StateMessage,
  type ToKernel
} from './protocol';
import { throttled } from './timing';

const GREETING_PAUSE = 1000;
const droppedByRestart = () => undefined;
let greetings = 0;

/** The nodes of one notebook's kernel, kept current. It is empty while they are not known. */
export class Link {
  readonly nodes = new Map<string, NodeRecord>();
  readonly picture = new Picture();
  readonly changed = new Signal<this, void>(this);
  readonly outputsArrived = new Signal<this, Outputs>(this);
  look: Look | null = null;
  serial = 0;

  private drawing = false;
  private wanted = false;
  private kernelSession = '';
  private readonly greetAgain = throttled(() => {
    this.greet();
  }, GREETING_PAUSE);

  constructor(private readonly context: ISessionContext) {
    context.iopubMessage.connect(this.receive, this);
    context.kernelChanged.connect(this.reconnect, this);
    context.connectionStatusChanged.connect(this.reconnect, this);
    context.statusChanged.connect((_, status) => {
      if (['restarting', 'autorestarting', 'terminating', 'dead'].includes(status)) {
        this.forget();
      }
    }, this);
  }

  get loaded(): boolean {
    return this.look !== null;
  }

  get idle(): boolean {
    return this.kernel?.status === 'idle';
  }

  /** Until this is called, the kernel is sent nothing. */
  start(): void {
    if (!this.wanted) {
      this.wanted = true;
      this.greet();
    }
  }

  /** The kernel draws pictures only while some page shows them. */
  draw(drawing: boolean): void {
    if (drawing !== this.drawing) {
      this.drawing = drawing;
      this.picture.clear();
      this.greet();
    }
  }

  /** The kernel acts on it after the cells that are queued now. */
  send(data: ToKernel): void {
    const { kernel } = this;
    if (kernel && this.loaded) {
      const message = KernelMessage.createMessage<KernelMessage.ICommMsgMsg<'shell'>>({
        msgType: 'comm_msg',
        channel: 'shell',
        session: kernel.clientId,
        content: { comm_id: NAME, data }
      });
      kernel.sendShellMessage(message).done.catch(droppedByRestart);
    }
  }

  dispose(): void {
    this.draw(false);
    this.wanted = false;
    Signal.clearData(this);
  }

  private get kernel() {
    const kernel = this.context.session?.kernel;
    const usable = kernel?.connectionStatus === 'connected' && kernel.status !== 'dead';
    return usable ? kernel : null;
  }

  /** Ask for the whole state, on a request that is harmless if canvasdag is not loaded. */
  private greet(): void {
    const { kernel, drawing } = this;
    if (kernel && (this.wanted || this.loaded)) {
      const message = KernelMessage.createMessage<KernelMessage.ICommInfoRequestMsg>({
        msgType: 'comm_info_request',
        channel: 'shell',
        session: kernel.clientId,
        content: { target_name: NAME },
        metadata: { [NAME]: { page: kernel.clientId, number: ++greetings, drawing } }
      });
      kernel.sendShellMessage(message, true).done.catch(droppedByRestart);
    }
  }

  private reconnect(): void {
    this.forget();
    this.greet();
  }

  private forget(): void {
    if (this.loaded) {
      this.look = null;
      this.nodes.clear();
      this.picture.clear();
      this.changed.emit();
    }
  }

  private receive(_: unknown, message: KernelMessage.IMessage): void {
    if (KernelMessage.isStatusMsg(message) && message.header.session !== this.kernelSession) {
      this.forget(); // another page has restarted the kernel
    }
    if (!KernelMessage.isCommMsgMsg(message) || message.content.comm_id !== NAME) {
      return;
    }
    const data = message.content.data as unknown as FromKernel;
    this.kernelSession = message.header.session;
    if (data.type === 'closed') {
      this.forget();
    } else if (data.type === 'outputs') {
      this.outputsArrived.emit(data.outputs);
    } else if (data.type === 'state' && (data.look || this.follows(data.serial - 1))) {
      this.apply(data);
    } else if (!this.follows(data.serial)) {
      this.wanted = true;
      this.greetAgain(); // the server drops messages that come too fast
    }
  }

  private follows(serial: number): boolean {
    return this.loaded && serial === this.serial;
  }

  private apply(message: StateMessage): void {
    if (message.look) {
      this.look = message.look;
      this.nodes.clear();
    }
    this.serial = message.serial;
    message.removed.forEach(name => this.nodes.delete(name));
    message.nodes.forEach(node => this.nodes.set(node.name, node));
    if (this.drawing) {
      this.picture.update(message);
      if (!this.picture.svg) {
        this.greetAgain();
      }
    }
    this.changed.emit();
  }
}
