import type { Timer } from '../../clock.js';
import type { KeylaneError } from '../../errors.js';
import type { Lane } from '../lanes/lane.js';
import type { LaneHeap } from '../scheduling/lane-heap.js';
import type { HandlerContext } from '../types.js';
import type { AnyRecord } from './record-decoder.js';

class CallContext implements HandlerContext {
  readonly attempt: number;
  readonly #call: Call;

  constructor(call: Call, attempt: number) {
    this.#call = call;
    this.attempt = attempt;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }
}

/** One run of the handler, on the entries at the head of a lane. */
export class Call {
  readonly lane: Lane;
  readonly count: number;
  /** Its place among all the calls of this member. */
  readonly number: number;
  readonly isProbe: boolean;
  readonly queue: LaneHeap;
  readonly context: HandlerContext;
  /** The first record, once decoded. */
  first: AnyRecord | undefined = undefined;
  timeout: Timer | undefined = undefined;
  /** A handler that returns after an abort may have cut its work short, so it does not count as a success. */
  abortReason: KeylaneError | undefined = undefined;
  /** Its outcome no longer matters, but its key must not start again until it ends. */
  abandoned = false;
  /** Made on first use: a controller costs more than all the rest of a call. */
  #controller: AbortController | undefined = undefined;

  constructor(lane: Lane, number: number, isProbe: boolean, attempt: number) {
    this.lane = lane;
    this.count = lane.inHandler;
    this.number = number;
    this.isProbe = isProbe;
    this.queue = lane.queue as LaneHeap;
    this.context = new CallContext(this, attempt);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.abortReason) this.#controller.abort(this.abortReason);
    return this.#controller.signal;
  }

  abort(reason: KeylaneError): void {
    this.timeout?.cancel();
    this.abortReason ??= reason;
    this.#controller?.abort(this.abortReason);
  }
}
