import type { Cluster } from '../cluster/port.js';
import type { StreamHistory } from '../reroute/history.js';
import { streamOf } from '../reroute/plain-clients.js';

/** The streams that these topics belong to, each once. */
export async function streamsOf(
  cluster: Cluster,
  places: readonly { readonly topic: string }[],
): Promise<StreamHistory[]> {
  const histories: StreamHistory[] = [];
  for (const topic of new Set(places.map((place) => place.topic))) {
    const history = histories.some(({ extents }) => extents.has(topic)) ? undefined : await streamOf(cluster, topic);
    if (history?.extents.has(topic)) histories.push(history);
  }
  return histories;
}
