import { grown, type KeyTable } from './key-table.js';
import { type KeyCounts, keyAt, type OrderCounts } from './types.js';

const HAS_KEY = 1;
const HAS_NULL = 2;
const SPLIT = 4;

/** Follows whether one candidate gives each entity a single key. */
export class OrderCheck {
  /** For each entity: its flags, and what identifies the first key that it had. */
  #states = new Int32Array(0);

  /** `keys` tells keys apart: by id, or by hash once ids no longer last. */
  add(entities: KeyTable, ids: Int32Array, keys: Int32Array, rows: number): void {
    if (this.#states.length < 2 * entities.count) this.#states = grown(this.#states, 2 * entities.offsets.length);
    const states = this.#states;
    const entityIds = entities.ids;
    for (let row = 0; row < rows; row++) {
      const at = 2 * entityIds[row];
      if (at < 0) continue;
      if (ids[row] < 0) {
        states[at] |= HAS_NULL;
        continue;
      }
      // Nothing branches on the state, so the reads of many rows wait for memory together.
      const hadKey = (states[at] << 31) >> 31;
      const first = (states[at + 1] & hadKey) | (keys[row] & ~hadKey);

      states[at] |= HAS_KEY | (Number(first !== keys[row]) * SPLIT);
      states[at + 1] = first;
    }
  }

  switchToHashes(keys: KeyTable): void {
    const states = this.#states;
    if (states.length === 0) return;
    const hashes = new Int32Array(keys.count);
    keys.forEachHash((hash, id) => {
      hashes[id] = hash;
    });
    for (let at = 0; at < states.length; at += 2) if (states[at] & HAS_KEY) states[at + 1] = hashes[states[at + 1]];
  }

  result(entities: KeyCounts): OrderCounts {
    let [splitEntities, scatteredEntities, brokenEntities] = [0, 0, 0];
    let example: Uint8Array | undefined;
    for (let entity = 0; entity < entities.count; entity++) {
      const isSplit = (this.#states[2 * entity] & SPLIT) !== 0;
      const isScattered = (this.#states[2 * entity] & HAS_NULL) !== 0 && entities.records[entity] > 1;
      if (isSplit) splitEntities++;
      if (isScattered) scatteredEntities++;
      if ((isSplit || isScattered) && brokenEntities++ === 0) example = keyAt(entities, entity).slice();
    }
    return { splitEntities, scatteredEntities, brokenEntities, example };
  }
}
