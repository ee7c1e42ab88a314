import type { Cluster } from '../../cluster/port.js';
import { KeylaneError } from '../../errors.js';
import { Salter } from '../../partitioning/plan/index.js';
import type { RouterContext } from '../../producer/routing.js';
import { StreamView } from '../control/stream-view.js';
import type { StreamHistory } from '../history.js';

export interface OpenStream {
  readonly view: StreamView;
  readonly salter: Salter;
}

/** All that a producer needs before its first write. */
export async function openStream(context: RouterContext, stream: string): Promise<OpenStream> {
  const view = await StreamView.open(context.cluster, stream, context.logger);
  try {
    checkPartitioner(context, view.history);
    const topics = view.history.current.router.topics.map(({ topic }) => topic);
    const [name] = await Promise.all([uniqueName(context.cluster), context.core.directory.refresh(topics)]);
    return { view, salter: new Salter(name) };
  } catch (error) {
    view.close();
    throw error;
  }
}

/** From the cluster rather than at random, so that a simulation repeats exactly. */
async function uniqueName(cluster: Cluster): Promise<string> {
  const writer = cluster.openWriter();
  try {
    const { id } = await writer.newProducerIdentity();
    return `${Math.floor(cluster.clock.nowMs()).toString(36)}-${id.toString(36)}`;
  } finally {
    writer.close();
  }
}

function checkPartitioner({ partitioner, logger }: RouterContext, { plan, epochs }: StreamHistory): void {
  if (partitioner === undefined || partitioner === plan.partitioner) return;
  const isCustom = typeof partitioner === 'function';
  if (isCustom && typeof plan.partitioner !== 'string') return;
  const inForce = `The plan of stream "${plan.stream}" sets the partitioner ${JSON.stringify(plan.partitioner)}`;
  // A function is deployed before the plan that names it, and a scheme may be left over from an earlier plan.
  if (isCustom || epochs.some(({ router }) => router.plan.partitioner === partitioner)) {
    logger.warn(`${inForce}, so this producer's partitioner option is not in use.`);
    return;
  }
  throw new KeylaneError(`${inForce}, not "${partitioner}". Leave the option out, or change the plan.`, {
    code: 'INVALID_OPTION',
  });
}
