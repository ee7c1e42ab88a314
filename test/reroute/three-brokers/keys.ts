/** 500 keys for each producer, a fifth of them one tenant's. */
export function keyOf(producer: string, count: number): string {
  const index = count % 500;
  return `${index % 5 === 0 ? 'acme' : `tenant-${index % 37}`}|${producer}-${index}`;
}
