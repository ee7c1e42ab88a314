// `npm start`: the main job on the example data, with no broker.
import { spawnSync } from 'node:child_process';

const DATA = 'examples/data/flights.csv.gz';
const COMMANDS = [
  `analyze ${DATA} --key tailnum --key carrier --key dest --order-by tailnum --partitions 12 --rate 500`,
  `rehearse ${DATA} --key tailnum --partitions 12 --in-memory`,
];

console.log("20,000 flights from New York. Which key keeps each aircraft's flights in order, and spreads the load?");
console.log('Data: US Bureau of Transportation Statistics, through the R package nycflights13 (CC0).');
for (const command of COMMANDS) {
  console.log(`\n$ npx keylane ${command}\n`);
  const { status } = spawnSync(process.execPath, ['dist/cli/main.js', ...command.split(' ')], { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}
