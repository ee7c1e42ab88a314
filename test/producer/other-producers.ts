import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { runJava } from '../support/kafka.js';

const JAVA_PRODUCER = fileURLToPath(new URL('fixtures/JavaProducer.java', import.meta.url));

export const lacksKcat = Boolean(spawnSync('kcat', ['-V']).error) && !process.env.CI;

/** Returns the partition of each record. */
export async function sendWithJava(brokers, topic, records) {
  const lines = records.map(({ key, value }) => `${Buffer.from(key).toString('hex')} ${value}\n`);
  const output = await runJava(JAVA_PRODUCER, [brokers.join(), topic], lines.join(''));
  return output.match(/^\d+$/gm).map(Number);
}

export function sendWithKcat(brokers, topic, records, settings = {}) {
  const flags = Object.entries(settings).flatMap(([name, value]) => ['-X', `${name}=${value}`]);
  const input = records.map(({ key, value }) => `${key}\t${value}\n`).join('');
  execFileSync('kcat', ['-P', '-b', brokers.join(), '-t', topic, '-K', '\t', ...flags], { input });
}
