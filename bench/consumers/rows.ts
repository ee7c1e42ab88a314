import { percent, perSecond, type Row, times } from '../row.js';
import { type Outcome, shareOfLimit } from './trial.js';

export function limitRow(work: string, outcome: Outcome, slots: number, target: number): Row {
  const share = shareOfLimit(outcome, slots);
  return {
    work,
    measured: `${perSecond(outcome.perSecond)}, ${percent(share)} of the limit`,
    against: `limit ${perSecond(outcome.perSecond / share)}`,
    target: `≥ ${target * 100}%`,
    met: share >= target,
  };
}

export function peerRow(work: string, ours: Outcome, name: string, theirs: Outcome, target?: number): Row {
  const ratio = ours.perSecond / theirs.perSecond;
  return {
    work,
    measured: `${perSecond(ours.perSecond)}, ${times(ratio)}`,
    against: `${name} ${perSecond(theirs.perSecond)}`,
    ...(target && { target: `≥ ${target}×`, met: ratio >= target }),
    bar: { label: `${work}: ${name}`, times: ratio },
  };
}
