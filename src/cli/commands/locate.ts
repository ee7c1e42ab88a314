import { type Command, Option } from 'commander';
import { KEY_ENCODINGS, type KeyEncoding } from '../../partitioning/key-encodings.js';
import type { SchemeName } from '../../partitioning/schemes.js';
import { jsonOption, oneOf, partitionCount, partitionerOption } from '../flags.js';
import { printJson, printLines } from '../output.js';

interface LocateFlags {
  readonly partitions: number;
  readonly resizeTo?: number;
  readonly partitioner?: SchemeName;
  readonly keyEncoding: KeyEncoding;
  readonly json?: boolean;
}

export function register(program: Command): void {
  program
    .command('locate')
    .summary('show which partition a key lands on')
    .description('Show where keys land, which of them move at another count, and where other clients would put them.')
    .argument('<key...>', 'keys; put -- before any that starts with a dash')
    .requiredOption('--partitions <n>', "the topic's partition count", partitionCount)
    .option('--resize-to <m>', 'also show where the keys land with this count', partitionCount)
    .addOption(partitionerOption())
    .addOption(
      new Option('--key-encoding <encoding>', `how a key becomes bytes: ${KEY_ENCODINGS.join(', ')}`)
        .argParser(oneOf(KEY_ENCODINGS))
        .default('utf8'),
    )
    .addOption(jsonOption())
    .addHelpText('after', '\nExample:\n  keylane locate cus-1 cus-2 --partitions 12 --resize-to 16')
    .action(async (keys: string[], flags: LocateFlags) => {
      const [{ locateKeys }, { locationLines }] = await Promise.all([
        import('../../partitioning/locate.js'),
        import('../../report/terminal/locations.js'),
      ]);
      const locations = locateKeys(keys, flags);
      if (flags.json) printJson(locations);
      else printLines(locationLines(locations));
    });
}
