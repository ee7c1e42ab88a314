import type { TopicPartition } from '../cluster/port.js';
import type { RecordCoordinate } from '../errors.js';

interface Load extends TopicPartition {
  records: number;
}

/** When each record was sent, and where it landed. */
export class SendLog {
  readonly sentMs: Float64Array;
  readonly #offsets: Float64Array;
  readonly #places: (Load | undefined)[];
  /** By topic, then by partition. */
  readonly #loads = new Map<string, Load[]>();

  constructor(records: number) {
    this.sentMs = new Float64Array(records);
    this.#offsets = new Float64Array(records);
    this.#places = new Array(records).fill(undefined);
  }

  /** The records of each partition that got any. */
  get loads(): number[] {
    return [...this.#loads.values()].flat().map(({ records }) => records);
  }

  confirmed(id: number, { topic, partition, offset }: RecordCoordinate): void {
    if (!this.#loads.has(topic)) this.#loads.set(topic, []);
    const loads = this.#loads.get(topic) as Load[];
    loads[partition] ??= { topic, partition, records: 0 };
    loads[partition].records++;
    this.#places[id] = loads[partition];
    this.#offsets[id] = offset;
  }

  coordinateOf(id: number): RecordCoordinate | undefined {
    const place = this.#places[id];
    return place && { topic: place.topic, partition: place.partition, offset: this.#offsets[id] };
  }
}
