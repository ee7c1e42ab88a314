import { grown, type KeyTable } from './key-table.js';
import { keyAt, type OrderCounts } from './types.js';

const HAS_KEY = 1;
const HAS_NULL = 2;
const SPLIT = 4;

/** Follows whether one candidate gives each entity a single key. */
export class OrderCheck {
  #flags = new Uint8Array(0);
  /** By entity: what identifies the first key that it had. */
  #firstKeys = new Int32Array(0);

  /** `keys` tells keys apart: by id, or by hash once ids no longer last. */
  add(entities: KeyTable, ids: Int32Array, keys: Int32Array, rows: number): void {
    if (this.#flags.length < entities.count) {
      this.#flags = grown(this.#flags, entities.records.length);
      this.#firstKeys = grown(this.#firstKeys, entities.records.length);
    }
    const flags = this.#flags;
    const firstKeys = this.#firstKeys;
    const entityIds = entities.ids;
    for (let row = 0; row < rows; row++) {
      const entity = entityIds[row];
      if (entity < 0) continue;
      if (ids[row] < 0) flags[entity] |= HAS_NULL;
      else if ((flags[entity] & HAS_KEY) === 0) {
        flags[entity] |= HAS_KEY;
        firstKeys[entity] = keys[row];
      } else if (firstKeys[entity] !== keys[row]) flags[entity] |= SPLIT;
    }
  }

  switchToHashes(keys: KeyTable): void {
    this.#flags.forEach((flags, entity) => {
      if (flags & HAS_KEY) this.#firstKeys[entity] = keys.hashOf(this.#firstKeys[entity]);
    });
  }

  result(entities: KeyTable): OrderCounts {
    let [splitEntities, scatteredEntities, brokenEntities] = [0, 0, 0];
    let example: Uint8Array | undefined;
    for (let entity = 0; entity < entities.count; entity++) {
      const isSplit = (this.#flags[entity] & SPLIT) !== 0;
      const isScattered = (this.#flags[entity] & HAS_NULL) !== 0 && entities.records[entity] > 1;
      if (isSplit) splitEntities++;
      if (isScattered) scatteredEntities++;
      if ((isSplit || isScattered) && brokenEntities++ === 0) example = keyAt(entities, entity).slice();
    }
    return { splitEntities, scatteredEntities, brokenEntities, example };
  }
}
