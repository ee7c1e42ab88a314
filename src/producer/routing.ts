import type { Cluster, RecordData } from '../cluster/port.js';
import type { KeylaneError } from '../errors.js';
import type { Logger } from '../logger.js';
import type { CustomPartitioner } from '../partitioning/partition-for.js';
import type { SchemeName } from '../partitioning/schemes.js';
import type { DeliveryCore } from './delivery-core.js';
import type { PendingSend, PendingSends, Settle } from './pending-sends.js';

/** One record on its way to one partition. Callbacks instead of a promise keep the cost per record low. */
export interface Delivery extends RecordData {
  /** On the monotonic clock. Whoever holds the record at that time fails it. */
  readonly deadlineMs: number;
  /** Asked as the record joins a batch. False means that it has failed already, behind an earlier send of its key. */
  mayWrite(): boolean;
  delivered(topic: string, partition: number, offset: number): void;
  /** With the code OUTCOME_UNKNOWN the record may be in the log; with any other it is not. */
  failed(error: KeylaneError): void;
}

/** Chooses each send's topic and partition, and hands it to the delivery core. */
export interface Router<Send extends PendingSend = PendingSend> {
  /** The router makes the object, so that what it must know of a send needs no second one. */
  newSend(deadlineMs: number, settle: Settle, index: number): Send;
  /** Called in order, once a send is in the buffer. It may hold a send back; throwing a KeylaneError fails that send. */
  route(send: Send): void;
  /** Fails what it holds and stops its timers. The core is closed first. */
  close(error: KeylaneError): void;
}

export interface RouterContext {
  readonly cluster: Cluster;
  readonly core: DeliveryCore;
  readonly pending: PendingSends;
  readonly logger: Logger;
  readonly partitioner?: SchemeName | CustomPartitioner;
}
