import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { describe } from 'vitest';
import { kafkaClassPath } from '../../scripts/kafka/jars.js';

const starter = process.env.TEST_BROKER_STARTER;

/** A suite that needs the test broker. */
export const describeKafka = describe.skipIf(!starter && !process.env.KAFKA_BROKERS);

/** A suite that runs Java: Kafka's own clients and tools, or brokers of its own. */
export const describeJava = describe.skipIf(!starter);

/** A suite that runs librdkafka through kcat, which CI must have. */
export const describeKcat = describe.skipIf(spawnSync('kcat', ['-V']).error && !process.env.CI);

/** `KAFKA_BROKERS`, or a broker that is started on first use and shared by the whole test run. */
export async function kafkaBrokers(): Promise<string[]> {
  if (process.env.KAFKA_BROKERS) return process.env.KAFKA_BROKERS.split(',');
  const response = await fetch(starter as string);
  if (!response.ok) throw new Error(await response.text());
  return (await response.text()).split(',');
}

/** The arguments of `java` that run a source file or a class with Kafka's jars, for tests that spawn it themselves. */
export async function javaArguments(sourceOrClass: string, args: readonly string[] = []): Promise<string[]> {
  const classPath = await kafkaClassPath(process.env.KAFKA_VERSION);
  return ['-cp', classPath, '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', sourceOrClass, ...args];
}

/** Runs a Java source file or a class to its end, and returns its standard output. */
export async function runJava(sourceOrClass: string, args: readonly string[] = [], input = ''): Promise<string> {
  const run = promisify(execFile)('java', await javaArguments(sourceOrClass, args), { maxBuffer: 2 ** 28 });
  run.child.stdin?.end(input);
  return (await run).stdout;
}
