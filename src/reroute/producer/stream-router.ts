import { backoffMs, type Clock, sleep, type Timer } from '../../clock.js';
import { isRetriable } from '../../cluster/port.js';
import { formatPartition, type KeylaneError, type RecordCoordinate } from '../../errors.js';
import type { PendingSend, Settle } from '../../producer/pending-sends.js';
import type { Router, RouterContext } from '../../producer/routing.js';
import { outcomeUnknown, refused, timedOut } from '../../producer/send-errors.js';
import { EXPIRY_STEP_MS } from '../../producer/waiting-line.js';
import { type Instant, instantOn } from '../lease.js';
import { judge } from '../verdict.js';
import { type OpenStream, openStream } from './open-stream.js';
import { StreamPlacer } from './stream-placer.js';
import { type KeyLine, type SendOwner, StreamSend } from './stream-send.js';

interface Running extends OpenStream {
  placer: StreamPlacer;
  revision: number;
}

/** While the key itself changes, no new key tells which old ones it follows, so all share this line. */
const EVERY_KEY = '\u0100';

/** Passes over sends that still wait for a serializer or for the buffer. */
function firstRouted(from: PendingSend | undefined): StreamSend | undefined {
  let send = from;
  while (send && !send.isBuffered) send = send.newer;
  return send as StreamSend | undefined;
}

/** Routes by a stream's plan: holds moving keys, confirms only valid records, and sends late ones again in order. */
export class StreamRouter implements Router<StreamSend>, SendOwner {
  readonly #context: RouterContext;
  readonly #stream: string;
  readonly #clock: Clock;
  readonly #closing = new AbortController();
  readonly #lines = new Map<string, KeyLine>();
  #unjudged: StreamSend[] = [];
  #running: Running | undefined;
  #isOpening = false;
  #openFailure: unknown;
  #now: Instant | undefined;
  #expiryTimer: Timer | undefined;

  constructor(context: RouterContext, stream: string) {
    this.#context = context;
    this.#stream = stream;
    this.#clock = context.cluster.clock;
  }

  newSend(deadlineMs: number, settle: Settle, index: number): StreamSend {
    return new StreamSend(this, this.#context.pending, deadlineMs, settle, index);
  }

  route(send: StreamSend): void {
    if (this.#running) this.#admit(this.#running, send);
    else void this.#open();
  }

  close(error: KeylaneError): void {
    this.#closing.abort();
    this.#running?.view.close();
    this.#expiryTimer?.cancel();
    for (const send of this.#sendsWhile()) this.#giveUp(send, error, 'the producer was closed');
  }

  acknowledged(send: StreamSend, at: RecordCoordinate): void {
    const seen = this.#instant();
    if (this.#judge(send, at, seen)) return;
    send.state = 'acknowledged';
    send.written = { at, seen };
    this.#unjudged.push(send);
    this.#watchDeadlines();
  }

  ended(send: StreamSend): void {
    if (send.state !== 'ended') this.#leavePlace(send, 'ended');
  }

  get #hasSends(): boolean {
    return firstRouted(this.#context.pending.oldest) !== undefined;
  }

  /** The routed sends that have not ended, in call order. A copy, so that the caller may end them as it goes. */
  #sendsWhile(includes: (send: StreamSend) => boolean = () => true): StreamSend[] {
    const sends: StreamSend[] = [];
    for (let send = firstRouted(this.#context.pending.oldest); send && includes(send); send = firstRouted(send.newer)) {
      sends.push(send);
    }
    return sends;
  }

  async #open(): Promise<void> {
    this.#watchDeadlines();
    if (this.#isOpening) return;
    this.#isOpening = true;
    for (let failures = 1; !this.#running && this.#hasSends; failures++) {
      try {
        this.#start(await openStream(this.#context, this.#stream));
      } catch (error) {
        this.#openFailure = error;
        this.#context.core.stallWarning.attemptFailed(this.#stream, failures, error);
        if (isRetriable(error)) await sleep(this.#clock, backoffMs(failures, 50, 1_000), this.#closing.signal);
        else for (const send of this.#sendsWhile()) send.failed(refused(this.#stream, error));
      }
    }
    this.#isOpening = false;
  }

  #start({ view, salter }: OpenStream): void {
    if (this.#closing.signal.aborted) {
      view.close();
      return;
    }
    const running = { view, salter, placer: new StreamPlacer(this.#context, view.history, salter), revision: -1 };
    this.#running = running;
    view.onRead = () => this.#onRead(running);
    this.#follow(running);
  }

  #onRead(running: Running): void {
    this.#follow(running);
    this.#unjudged = this.#unjudged.filter((send) => {
      const { written, state } = send;
      return state === 'acknowledged' && written && !this.#judge(send, written.at, written.seen);
    });
  }

  /** Sorts the sends into lines afresh whenever the history has changed. */
  #follow(running: Running): void {
    const { history } = running.view;
    if (running.revision === history.revision) return;
    running.revision = history.revision;
    if (running.placer.epoch !== history.current) {
      running.placer = new StreamPlacer(this.#context, history, running.salter);
    }
    // The core asks again for what it needs, and reports failures.
    const { topics } = (history.open ?? history.current).router;
    this.#context.core.directory.refresh(topics.map(({ topic }) => topic)).catch(() => {});
    this.#lines.clear();
    const sends = this.#sendsWhile();
    const lastKeyChange = history.epochs.findLastIndex(({ changesKey }) => changesKey);
    const placed = sends.filter(({ state, key }) => state !== 'held' && key !== null);
    if (history.open?.changesKey || placed.some(({ epoch }) => epoch < lastKeyChange)) this.#lineNamed(EVERY_KEY);
    for (const send of sends) send.line = undefined;
    for (const send of placed) {
      const key = send.key as Buffer;
      if (!history.nextMove(key, send.epoch) && !this.#lines.has(EVERY_KEY)) continue;
      this.#join(this.#lineNamed(this.#lineNameOf(key)), send);
    }
    for (const send of sends) if (send.state === 'held') this.#admit(running, send);
  }

  /** Places the send, unless its key must wait. */
  #admit(running: Running, send: StreamSend): void {
    const { history } = running.view;
    if (running.revision !== history.revision) {
      this.#follow(running);
      return;
    }
    try {
      const isRekeying = this.#lines.size > 0 && this.#lines.has(EVERY_KEY);
      if (!isRekeying) running.placer.settleKey(send);
      const { key } = send;
      if (isRekeying && (key !== null || send.keyOmitted)) this.#join(this.#lineNamed(EVERY_KEY), send);
      else if (key !== null && (history.isMoving(key) || this.#hasLine(key))) {
        this.#join(this.#lineNamed(this.#lineNameOf(key)), send);
      } else {
        send.state = 'writing';
        running.placer.place(send);
      }
    } catch (error) {
      send.failed(error as KeylaneError);
    }
  }

  /** Whether the record's fate is decided. */
  #judge(send: StreamSend, at: RecordCoordinate, seen: Instant): boolean {
    const running = this.#running as Running;
    const { view } = running;
    this.#follow(running);
    const verdict = judge(view.history, at, at.offset, send.key, send.epoch);
    if (verdict === 'late') {
      this.#leavePlace(send, 'held');
      this.#watchDeadlines();
      return true;
    }
    if (verdict === 'unmoved' && !view.covers(seen)) return false;
    if (verdict === 'moving' && !view.precedesOpenCut(seen)) return false;
    send.confirm(at);
    this.ended(send);
    return true;
  }

  #leavePlace(send: StreamSend, state: 'held' | 'ended'): void {
    const { line } = send;
    const wasPlaced = send.state !== 'held';
    send.state = state;
    send.written = undefined;
    // Later, so that the delivery core is never entered from within its own callbacks.
    if (line && wasPlaced && --line.placed === 0) queueMicrotask(() => this.#release(line));
  }

  #release(line: KeyLine): void {
    const running = this.#running as Running;
    this.#follow(running);
    if (this.#lines.get(line.name) !== line) return;
    this.#lines.delete(line.name);
    if (running.view.history.open?.changesKey) this.#lineNamed(EVERY_KEY);
    for (const send of line.sends.sort((a, b) => a.id - b.id)) {
      send.line = undefined;
      if (send.state === 'held') this.#admit(running, send);
    }
  }

  #hasLine(key: Buffer): boolean {
    return this.#lines.size > 0 && this.#lines.has(this.#lineNameOf(key));
  }

  #lineNameOf(key: Buffer): string {
    return this.#lines.has(EVERY_KEY) ? EVERY_KEY : key.toString('latin1');
  }

  #lineNamed(name: string): KeyLine {
    const line = this.#lines.get(name) ?? { name, sends: [], placed: 0 };
    this.#lines.set(name, line);
    return line;
  }

  #join(line: KeyLine, send: StreamSend): void {
    send.line = line;
    line.sends.push(send);
    if (send.state === 'held') this.#watchDeadlines();
    else line.placed++;
  }

  /** One reading of the clocks serves all the acknowledgements of a reply. */
  #instant(): Instant {
    if (this.#now) return this.#now;
    queueMicrotask(() => {
      this.#now = undefined;
    });
    this.#now = instantOn(this.#clock);
    return this.#now;
  }

  #watchDeadlines(): void {
    if (!this.#closing.signal.aborted) this.#expiryTimer ??= this.#clock.after(EXPIRY_STEP_MS, () => this.#expire());
  }

  #expire(): void {
    this.#expiryTimer = undefined;
    const nowMs = this.#clock.monotonicMs();
    const due = this.#sendsWhile(({ deadlineMs }) => deadlineMs <= nowMs);
    const error = due.length > 0 ? this.#timeout() : undefined;
    for (const send of due) {
      if (error && send.state !== 'writing') this.#giveUp(send, error, 'deliveryTimeoutMs passed');
    }
    const isAnyWaiting = !this.#running || this.#lines.size > 0 || this.#unjudged.length > 0;
    if (isAnyWaiting && this.#hasSends) this.#watchDeadlines();
  }

  #timeout(): KeylaneError {
    const view = this.#running?.view;
    const stream = `stream "${this.#stream}"`;
    if (!view) return timedOut(`the plan of ${stream}`, this.#openFailure);
    if (!view.history.open) return timedOut(`its key's sends from before a change of ${stream}`, view.failure);
    return timedOut(
      `a change of ${stream} that moves its key and has not ended. Run "keylane apply" again to finish the change, ` +
        'or with --abort to undo it',
      view.failure,
    );
  }

  #giveUp(send: StreamSend, notWritten: KeylaneError, when: string): void {
    const at = send.written?.at;
    const reason = `${when} before the control log of stream "${this.#stream}" showed whether its key had moved`;
    send.failed(at ? outcomeUnknown(formatPartition(at), reason, this.#running?.view.failure) : notWritten);
  }
}
