import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { isListening } from './ports.js';

export type Properties = Readonly<Record<string, string | number | boolean>>;

export interface NodeSettings {
  readonly id: number;
  readonly port: number;
  readonly directory: string;
  readonly classPath: string;
  readonly javaOptions: readonly string[];
}

const START_TIMEOUT_MS = 240_000;
const STOP_TIMEOUT_MS = 30_000;

const KAFKA_3_LOGGING: Properties = {
  'log4j.rootLogger': 'WARN, out',
  'log4j.appender.out': 'org.apache.log4j.ConsoleAppender',
  'log4j.appender.out.layout': 'org.apache.log4j.PatternLayout',
  'log4j.appender.out.layout.ConversionPattern': '[%d] %p %m%n',
};

const KAFKA_4_LOGGING: Properties = {
  'rootLogger.level': 'WARN',
  'rootLogger.appenderRef.out.ref': 'out',
  'appender.out.type': 'Console',
  'appender.out.name': 'out',
  'appender.out.layout.type': 'PatternLayout',
  'appender.out.layout.pattern': '[%d] %p %m%n',
};

function writeProperties(file: string, properties: Properties): Promise<void> {
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${value}\n`);
  return writeFile(file, lines.join(''));
}

/** One broker process. Its data outlives stops and kills. */
export class KafkaNode {
  readonly id: number;
  readonly port: number;
  readonly logFile: string;
  readonly #settings: NodeSettings;
  readonly #configFile: string;
  #process: ChildProcess | undefined;

  constructor(settings: NodeSettings) {
    this.#settings = settings;
    this.id = settings.id;
    this.port = settings.port;
    this.logFile = join(settings.directory, 'kafka.log');
    this.#configFile = join(settings.directory, 'server.properties');
  }

  get running(): boolean {
    return this.#process !== undefined;
  }

  async format(clusterId: string, properties: Properties, formatArguments: readonly string[]): Promise<void> {
    const { directory } = this.#settings;
    await mkdir(directory, { recursive: true });
    await writeProperties(join(directory, 'log4j.properties'), KAFKA_3_LOGGING);
    await writeProperties(join(directory, 'log4j2.properties'), KAFKA_4_LOGGING);
    await writeProperties(this.#configFile, { ...properties, 'log.dirs': join(directory, 'data') });
    const command = ['kafka.tools.StorageTool', 'format', `--cluster-id=${clusterId}`, '-c', this.#configFile];
    await promisify(execFile)('java', this.#java(['-XX:TieredStopAtLevel=1', ...command, ...formatArguments]));
  }

  /** Resolves once it takes clients, which in a cluster of three needs a second node to be up. */
  async start(): Promise<void> {
    if (this.#process) return;
    const log = openSync(this.logFile, 'a');
    const command = this.#java([...this.#settings.javaOptions, 'kafka.Kafka', this.#configFile]);
    const child = spawn('java', command, { stdio: ['ignore', log, log] });
    closeSync(log);
    const killOrphan = (): boolean => child.kill('SIGKILL');
    process.once('exit', killOrphan);
    this.#process = child;
    child.once('exit', () => {
      process.off('exit', killOrphan);
      this.#process = undefined;
    });
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await isListening(this.port))) {
      if (this.#process !== child || Date.now() > deadline) {
        const tail = (await readFile(this.logFile, 'utf8')).slice(-3000);
        throw new Error(`Kafka node ${this.id} did not start. Its log ends:\n${tail}`);
      }
      await sleep(100);
    }
  }

  /** A controlled shutdown, which hands its partitions over first. */
  async stop(): Promise<void> {
    const impatience = setTimeout(() => this.#process?.kill('SIGKILL'), STOP_TIMEOUT_MS);
    await this.#end('SIGTERM');
    clearTimeout(impatience);
  }

  /** `kill -9` */
  kill(): Promise<void> {
    return this.#end('SIGKILL');
  }

  signal(signal: NodeJS.Signals): void {
    this.#process?.kill(signal);
  }

  async #end(signal: NodeJS.Signals): Promise<void> {
    if (this.#process?.kill(signal)) await once(this.#process, 'exit');
  }

  #java(rest: readonly string[]): string[] {
    return [
      ...['-cp', this.#settings.classPath, '-Xmx1g', '-XX:+UseSerialGC'],
      `-Dlog4j.configuration=file:${join(this.#settings.directory, 'log4j.properties')}`,
      `-Dlog4j2.configurationFile=${join(this.#settings.directory, 'log4j2.properties')}`,
      ...rest,
    ];
  }
}
