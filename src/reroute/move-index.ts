import { isDeepStrictEqual } from 'node:util';
import { firstPartEnd, joinKeyParts } from '../partitioning/composite-key.js';
import { type CheckedPlan, keyFieldsChanged, planKeyBytes } from '../partitioning/plan/index.js';
import { KeyTable } from '../partitioning/plan/key-table.js';

function differingNames<T>(before: Readonly<Record<string, T>>, after: Readonly<Record<string, T>>): Uint8Array[] {
  const names = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  return names.filter((name) => !isDeepStrictEqual(before[name], after[name])).map(planKeyBytes);
}

/** Which epochs may have moved a key, so that hundreds of changes for other tenants cost a record nothing. */
export class MoveIndex {
  /** The epochs that may have moved any key. Every other list includes them. */
  readonly #common: number[] = [];
  readonly #lists: number[][] = [this.#common];
  readonly #byFirstPart = new KeyTable<number[]>();

  add(epoch: number, before: CheckedPlan, after: CheckedPlan): void {
    const isSamePartitioner = typeof before.partitioner === 'string' && before.partitioner === after.partitioner;
    if (!isSamePartitioner || before.partitions !== after.partitions || keyFieldsChanged(before, after)) {
      for (const list of this.#lists) list.push(epoch);
      return;
    }
    const firstParts = [
      ...differingNames(before.tenants, after.tenants).map((tenant) => joinKeyParts([tenant])),
      ...differingNames(before.salt, after.salt).map((key) => key.subarray(0, firstPartEnd(key))),
    ];
    for (const list of new Set(firstParts.map((part) => this.#listFor(part)))) list.push(epoch);
  }

  /** In rising order. */
  candidates(key: Uint8Array): readonly number[] {
    return (this.#byFirstPart.isEmpty ? undefined : this.#byFirstPart.get(key, firstPartEnd(key))) ?? this.#common;
  }

  #listFor(firstPart: Uint8Array): number[] {
    const known = this.#byFirstPart.get(firstPart);
    if (known) return known;
    const list = [...this.#common];
    this.#byFirstPart.add(firstPart, list);
    this.#lists.push(list);
    return list;
  }
}
