import { installNodePeers } from '../peers/node/install.js';
import { perSecond, type Row, times } from '../row.js';
import { inTurns } from '../turns.js';
import type { Contender, Load } from './job.js';
import { type Outcome, withTopic } from './trial.js';

export interface Peer extends Contender {
  readonly name: string;
  /** How many times faster keylane should be. */
  readonly target?: number;
  /** A slow style gets fewer records. */
  readonly records?: number;
}

function peerRow(work: string, ours: Outcome, { name, target }: Peer, theirs: Outcome): Row {
  if (theirs.perSecond === 0) return { work, measured: perSecond(ours.perSecond), against: `${name}: ${theirs.fault}` };
  const ratio = ours.perSecond / theirs.perSecond;
  return {
    work,
    measured: `${perSecond(ours.perSecond)}, ${times(ratio)}`,
    against: `${name} ${perSecond(theirs.perSecond)}${theirs.fault ? ` (${theirs.fault})` : ''}`,
    ...(target && { target: `≥ ${target}×`, met: ratio >= target, bar: { label: `${work}: ${name}`, times: ratio } }),
  };
}

/** Runs keylane, with its default settings, and the peers in turns. One row per peer. */
export async function race(
  work: string,
  load: Load,
  style: Contender['style'],
  peers: readonly Peer[],
): Promise<Row[]> {
  const missing = await installNodePeers();
  const outcomes = await withTopic(load.partitions, (trial) => {
    const runs: Record<string, () => Promise<Outcome>> = { keylane: () => trial(load, { client: 'keylane', style }) };
    for (const peer of peers) {
      runs[peer.name] = async () =>
        missing && peer.client.startsWith('confluent')
          ? { perSecond: 0, fault: missing }
          : trial({ ...load, records: peer.records ?? load.records }, peer);
    }
    return inTurns(runs, (outcome) => outcome.perSecond);
  });
  return peers.map((peer) => peerRow(work, outcomes.keylane, peer, outcomes[peer.name]));
}
