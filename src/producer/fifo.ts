/** A queue whose `shift` takes constant time at any length. */
export class Fifo<T> {
  #items: (T | undefined)[] = [];
  #head = 0;

  get length(): number {
    return this.#items.length - this.#head;
  }

  push(item: T): void {
    this.#items.push(item);
  }

  peek(): T | undefined {
    return this.length > 0 ? this.#items[this.#head] : undefined;
  }

  shift(): T | undefined {
    if (this.length === 0) return undefined;
    const item = this.#items[this.#head];
    this.#items[this.#head++] = undefined;
    if (this.#head >= 1024 && this.#head >= this.length) this.unshiftAll([]);
    return item;
  }

  unshiftAll(items: readonly T[]): void {
    this.#items = (items as (T | undefined)[]).concat(this.#items.slice(this.#head));
    this.#head = 0;
  }
}
