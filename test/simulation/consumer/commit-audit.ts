import { type Checkpoint, finishedBelow, plainCheckpoint } from '../../../src/consumer/checkpoint/checkpoint.js';
import { readCheckpoint } from '../../../src/consumer/checkpoint/format.js';
import { KAFKA_METADATA_LIMIT } from './scenario.js';
import { describeRecord, type World } from './world.js';

/** The name of the memory cluster's own client. */
const OPERATOR = 'main';

/** Judges each commit as the coordinator accepts it, whether or not a member ever resumes from it. */
export class CommitAudit {
  /** By partition: the commit in force, unless an operator wrote it. */
  readonly checkpoints = new Map<number, Checkpoint>();

  constructor(world: World) {
    const { cluster, check, scenario, written } = world;
    // A commit that the network holds up can land after a later one, and no client can prevent that.
    const isOrdered = !scenario.events.includes('delayMessages');
    const keepsItsEnd = isOrdered && scenario.maxCommitMetadata === KAFKA_METADATA_LIMIT;

    cluster.onCommit((commit) => {
      const { partition, offset, client, metadata } = commit;
      const previous = this.checkpoints.get(partition);
      if (client === OPERATOR) return void this.checkpoints.delete(partition);
      const checkpoint = metadata === '' ? plainCheckpoint(offset, 'key') : readCheckpoint(commit);
      const name = `${client}'s commit of ${offset} on partition ${partition}`;
      if (!checkpoint) return world.violated(`${name} cannot be read`);
      const { end, cursors, identity } = checkpoint;
      world.log(() => `${name}: end ${end}, ${identity} ${JSON.stringify([...cursors])}`);
      this.checkpoints.set(partition, checkpoint);
      world.count('commits');
      if (metadata.length > 3_500) world.count('fullCheckpoints');

      if (isOrdered) check.committed(commit);
      if (isOrdered && previous && offset < previous.offset) world.violated(`${name} undoes ${previous.offset}`);
      if (keepsItsEnd && previous?.identity === identity && end < previous.end) {
        world.violated(`${name} ends at ${end}, below the last one's ${previous.end}`);
      }
      const passed = written.find(
        (record) =>
          record.partition === partition &&
          !check.isDone(record.id) &&
          record.offset < finishedBelow(checkpoint, record.hash(identity)),
      );
      if (passed) world.violated(`${name} counts ${describeRecord(passed)} as finished`);
    });
  }
}
