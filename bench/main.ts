import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { Command } from 'commander';
import { startKafka } from '../scripts/kafka/local-kafka.js';
import { publish, RESULTS, table } from './publish.js';
import type { Row } from './row.js';

const all = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace(/\.ts$/, ''));

const command = new Command('npm run bench --')
  .description('Measures keylane, its limits and its peers on KAFKA_BROKERS, or on a broker that it starts.')
  .argument('[suites...]', all.join(', '))
  .option('--rounds <count>', 'runs of each contender, of which the median counts', '3')
  .option('--publish', "rewrite the table and chart of docs/performance.md from each suite's latest run")
  .parse();
const options = command.opts<{ rounds: string; publish?: boolean }>();
const unknown = command.args.find((name) => !all.includes(name));
if (unknown) command.error(`There is no suite "${unknown}". Choose from ${all.join(', ')}.`);
if (!/^[1-9]\d*$/.test(options.rounds)) command.error('--rounds takes a whole number from 1.');
process.env.BENCH_ROUNDS = options.rounds;

const kafka = process.env.KAFKA_BROKERS ? undefined : await startKafka();
process.env.KAFKA_BROKERS ??= kafka?.brokers.join(',');
mkdirSync(RESULTS, { recursive: true });
try {
  for (const name of command.args.length > 0 ? command.args : all) {
    console.log(`\n## ${name}\n`);
    try {
      const rows: Row[] = await (await import(`./suites/${name}.js`)).run();
      writeFileSync(new URL(`${name}.json`, RESULTS), JSON.stringify(rows));
      console.log(table(rows));
    } catch (error) {
      console.error(error);
      process.exitCode = 1;
    }
  }
} finally {
  await kafka?.stop();
}
if (options.publish) publish();
