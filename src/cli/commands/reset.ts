import { type Command, InvalidArgumentError } from 'commander';
import type { ResetEffect, ResetOptions } from '../../operations/index.js';
import { durationMs, repeatable } from '../flags.js';
import { addOperationFlags, coordinate, type OperationFlags, readPlace, runOperation } from '../operation.js';

interface ResetFlags extends OperationFlags {
  readonly group: string[];
  readonly to: ResetOptions['to'];
  readonly topic?: string[];
  readonly stream?: string;
}

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|UTC|[+-]\d\d:?\d\d)?$/i;

function readTime([, day, time = '00:00', zone]: RegExpExecArray): Date {
  // The operator, the pod and the log that the time was read from are often in three zones.
  if (zone === undefined) throw new InvalidArgumentError(`Add the time zone, as in ${day}T${time}Z for UTC.`);
  const date = new Date(`${day}T${time}${/^[+-]/.test(zone) ? zone : 'Z'}`);
  // Date would take 30 February for a day in March.
  if (!(date.getTime() >= 0) || !new Date(day).toISOString().startsWith(day)) {
    throw new InvalidArgumentError('There is no such time.');
  }
  if (date.getTime() > Date.now())
    throw new InvalidArgumentError('That is in the future. To skip everything, use latest.');
  return date;
}

function readPosition(text: string): ResetOptions['to'] {
  const word = text.toLowerCase();
  if (word === 'earliest' || word === 'latest') return word;
  const time = TIME.exec(text);
  if (time) return readTime(time);
  if (/^[\d.]+ ?(ms|s|min|m|h|d)( ago)?$/.test(word))
    return new Date(Date.now() - durationMs(word.replace(/ ago$/, '')));
  if (readPlace(text) && !/^\d{4}-\d\d-\d\dT/i.test(text)) return [coordinate(text)];
  throw new InvalidArgumentError(
    'Give earliest, latest, a time such as 2027-01-04T03:00Z, an age such as 2h, or TOPIC:PARTITION:OFFSET.',
  );
}

function position(text: string, earlier: ResetOptions['to'] | undefined): ResetOptions['to'] {
  const next = readPosition(text.trim());
  if (earlier === undefined) return next;
  if (Array.isArray(earlier) && Array.isArray(next)) return [...earlier, ...next];
  throw new InvalidArgumentError('Only offsets can be given more than once.');
}

export function register(program: Command): void {
  const command = program
    .command('reset')
    .summary('move a stopped group to a time or an offset')
    .description("Move a stopped group of any client, and clear its checkpoints. A stream's keys keep their order.")
    .requiredOption('--group <group>', 'the consumer group; repeat it for groups that share a stream', repeatable)
    .requiredOption(
      '--to <position>',
      'earliest, latest, a time with its zone, an age, or TOPIC:PARTITION:OFFSET (repeatable)',
      position,
    )
    .option('--topic <topic>', 'only this topic; repeatable (default: all that the group has commits on)', repeatable)
    .option('--stream <stream>', 'every topic of this stream');
  addOperationFlags(command)
    .addHelpText(
      'after',
      '\nExamples:\n  keylane reset --group billing --to 2h --dry-run\n  keylane reset --group billing --to orders:3:41',
    )
    .action(async (flags: ResetFlags) => {
      const [{ resetGroup }, { resetLines }] = await Promise.all([
        import('../../operations/reset.js'),
        import('../../report/terminal/effects.js'),
      ]);
      const { group, to, topic, stream } = flags;
      await runOperation<ResetEffect>(flags, {
        run: (cluster, consent) => resetGroup(cluster, { group, to, topic, stream, ...consent }),
        describe: resetLines,
        question: 'Reset it?',
        done: () => 'Reset. The group starts from there.',
      });
    });
}
