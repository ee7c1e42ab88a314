import { execFile, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const DEFAULT_VERSION = '4.1.1';

const cacheDirectory = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keylane');

const jarDirectory = (version: string): string => join(cacheDirectory, `kafka-${version}`);

const canRun = (command: string): boolean => spawnSync(command, ['-version'], { stdio: 'ignore' }).status === 0;

/** What this machine lacks to run Kafka, or undefined. Maven is needed only until the jars are cached. */
export function missingTool(version = DEFAULT_VERSION): string | undefined {
  if (!canRun('java')) return 'Java 17 or later';
  if (!existsSync(jarDirectory(version)) && !canRun('mvn')) return 'Maven';
  return undefined;
}

function pom(artifacts: readonly string[]): string {
  const dependencies = artifacts.map((artifact) => {
    const [group, name, number] = artifact.split(':');
    return `<dependency><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${number}</version></dependency>`;
  });
  return `<project xmlns="http://maven.apache.org/POM/4.0.0">
<modelVersion>4.0.0</modelVersion><groupId>keylane</groupId><artifactId>jars</artifactId><version>1</version>
<dependencies>${dependencies.join('\n')}</dependencies></project>`;
}

/** The Java class path of Kafka's broker, clients and tools. The first call for a version fetches it with Maven. */
export async function kafkaClassPath(version = DEFAULT_VERSION): Promise<string> {
  if (!/^[34]\.\d+\.\d+$/.test(version)) throw new Error(`"${version}" is not a Kafka 3.x or 4.x version, like 3.9.1.`);
  const missing = existsSync(jarDirectory(version)) ? undefined : missingTool(version);
  if (missing) throw new Error(`Running Kafka needs ${missing}. Install it and try again.`);
  const logging = version.startsWith('3.')
    ? ['org.slf4j:slf4j-reload4j:1.7.36']
    : ['org.apache.logging.log4j:log4j-slf4j-impl:2.25.4', 'org.apache.logging.log4j:log4j-core:2.25.4'];
  const artifacts = [`org.apache.kafka:kafka_2.13:${version}`, `org.apache.kafka:kafka-tools:${version}`, ...logging];
  return mavenClassPath(`kafka-${version}`, artifacts);
}

/** The class path of some `group:name:version` artifacts and what they need, cached under `name`. */
export async function mavenClassPath(name: string, artifacts: readonly string[]): Promise<string> {
  const directory = join(cacheDirectory, name);
  if (!existsSync(directory)) await fetchJars(artifacts, directory);
  return join(directory, '*');
}

async function fetchJars(artifacts: readonly string[], directory: string): Promise<void> {
  await mkdir(cacheDirectory, { recursive: true });
  const work = await mkdtemp(join(cacheDirectory, 'fetch-'));
  try {
    await writeFile(join(work, 'pom.xml'), pom(artifacts));
    const goal = ['-q', '-B', 'dependency:copy-dependencies', '-DincludeScope=runtime', '-DoutputDirectory=jars'];
    await promisify(execFile)('mvn', goal, { cwd: work }).catch((error) => {
      throw new Error(`Maven could not fetch ${artifacts[0]}:\n${error.stdout || error.message}`);
    });
    // The rename makes the cache all or nothing. It fails only if another process got there first.
    await rename(join(work, 'jars'), directory).catch((error) => {
      if (!existsSync(directory)) throw error;
    });
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
