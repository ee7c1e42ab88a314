import { randomBytes } from 'node:crypto';
import { sleep } from '../clock.js';
import type { Cluster } from '../cluster/port.js';
import { hasCode, KeylaneError, messageOf } from '../errors.js';

/** Lets the brokers drop the records even if the command is killed before it can remove its topics. */
export const SCRATCH_CONFIG = { 'retention.ms': '86400000' };

const DELETE_ATTEMPTS = 20;

export interface Scratch {
  /** Of the topic or stream. */
  readonly name: string;
  newGroup(): string;
}

/** Gives `work` new names for its topics and groups, and removes those afterwards, however it ends. */
export async function withScratch<T>(cluster: Cluster, work: (scratch: Scratch) => Promise<T>): Promise<T> {
  const name = `keylane-rehearsal-${randomBytes(8).toString('hex')}`;
  const groups: string[] = [];
  const newGroup = (): string => {
    groups.push(`${name}-${groups.length + 1}`);
    return groups[groups.length - 1];
  };
  try {
    return await work({ name, newGroup });
  } finally {
    await Promise.all(groups.map((group) => removeGroup(cluster, group)));
    await removeTopics(cluster, name);
  }
}

async function removeTopics(cluster: Cluster, name: string): Promise<void> {
  try {
    const topics = (await cluster.describeTopics()).filter((topic) => `${topic.name}.`.startsWith(`${name}.`));
    await Promise.all(topics.map((topic) => cluster.deleteTopic(topic.name)));
  } catch (cause) {
    const message = `Could not remove the scratch topics whose names start with ${name}; delete them yourself. ${messageOf(cause)}`;
    throw new KeylaneError(message, { code: 'SCRATCH_LEFT', cause });
  }
}

/** Kafka drops a group without members or commits by itself, so a refusal here leaves nothing for long. */
async function removeGroup(cluster: Cluster, name: string): Promise<void> {
  for (let attempt = 0; attempt < DELETE_ATTEMPTS; attempt++) {
    const refusal = await cluster.deleteGroup(name).catch((error) => error);
    if (!hasCode(refusal, 'NON_EMPTY_GROUP')) return;
    await sleep(cluster.clock, 50);
  }
}
