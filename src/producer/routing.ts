import type { Cluster, RecordData } from '../cluster/port.js';
import type { KeylaneError } from '../errors.js';
import type { Logger } from '../logger.js';
import type { CustomPartitioner } from '../partitioning/partition-for.js';
import type { SchemeName } from '../partitioning/schemes.js';
import type { DeliveryCore } from './delivery-core.js';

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

/** One call of `send`, serialized and counted in the buffer. Only its first outcome counts. */
export interface Send extends Delivery {
  /** Rises in the order of the calls. */
  readonly id: number;
  /** A router that derives the key stores it here. */
  key: Buffer | null;
  /** The caller left the key out, rather than passing null. */
  readonly keyOmitted: boolean;
  readonly partition: number | undefined;
  /** The key and value as they were passed. Kept for a custom partitioner, and for a stream with a value serializer. */
  readonly given: { readonly key?: unknown; readonly value: unknown } | undefined;
}

/** Chooses each send's topic and partition, and hands it to the delivery core. */
export interface Router {
  /** Called in the order of the sends. It may hold a send back; throwing a KeylaneError fails that send. */
  route(send: Send): void;
  /** Fails what it holds and stops its timers. The core is closed first. */
  close(error: KeylaneError): void;
}

export interface RouterContext {
  readonly cluster: Cluster;
  readonly core: DeliveryCore;
  readonly logger: Logger;
  readonly partitioner?: SchemeName | CustomPartitioner;
}
