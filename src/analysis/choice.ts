import type { Traffic } from '../traffic/types.js';
import type { Setting, Study } from './candidate.js';
import { shareOf } from './numbers.js';
import type { FindingKind } from './types.js';

/** A key that keylane adds replaces a given one only when it carries this many times the rate. */
const MIN_GAIN = 1.5;

/**
 * Keys to count beside the given ones, in case none of those will do: each given key made finer by the entity,
 * then the entity itself, which always keeps its own order.
 */
export function fallbackKeys(given: readonly string[], orderBy: string | undefined, traffic: Traffic): string[] {
  if (orderBy === undefined || given.includes(orderBy)) return [];
  const distinct = (name: string): number =>
    traffic.fields.find((field) => field.name === name)?.distinct ?? Number.NaN;
  const entityParts = orderBy.split('+');
  const couldHoldEntities = (key: string): boolean =>
    !(distinct(key) > distinct(orderBy)) && !key.split('+').some((part) => entityParts.includes(part));
  const finer = given.filter(couldHoldEntities).map((key) => `${key}+${orderBy}`);
  return [...finer, orderBy].filter((key) => !given.includes(key));
}

export function hasFinding({ report }: Study, ...kinds: FindingKind[]): boolean {
  return report.findings.some(({ kind }) => kinds.includes(kind));
}

const isUsable = ({ report }: Study): boolean => report.distinct > 0 && report.keepsOrder !== false;

/** Compared in turn; lower is better. */
function flaws(study: Study, { assumptions, counts }: Setting): number[] {
  const { sizing, windows, missing, hotKeys } = study.report;
  const missingShare = shareOf(missing, counts.records);
  const burstiness = windows?.movingHotspot ? windows.medianBusiestShare / windows.chanceBusiestShare : 1;
  const load = assumptions.partitions.value > 1 ? study.report.skew.busiestShare : hotKeys[0].share;
  return [
    Number(missingShare > 0.5),
    Number(hasFinding(study, 'unique-keys')),
    Number(sizing.reachable === null),
    (sizing.today.keepsUp === false && sizing.reachable) || 0,
    load * burstiness * (1 + missingShare),
  ];
}

function best(studies: readonly Study[], setting: Setting): Study | undefined {
  const ranked = studies.filter(isUsable).map((study) => ({ study, flaws: flaws(study, setting) }));
  ranked.sort((a, b) => a.flaws.map((flaw, index) => flaw - b.flaws[index]).find((gap) => gap !== 0) ?? 0);
  return ranked[0]?.study;
}

export interface Choice {
  readonly chosen: Study | undefined;
  /** The best given key, when a finer one is chosen in its place. */
  readonly replaced?: Study;
}

/** Order comes first: a key that splits the entity is never chosen, however even it is. */
export function choose(
  given: readonly Study[],
  fallback: (key: string) => Study | undefined,
  setting: Setting,
): Choice {
  const { orderBy } = setting.options;
  const leader = best(given, setting);
  const usable = (key: string): Study | undefined => [fallback(key)].find((study) => study && isUsable(study));
  if (orderBy === undefined) return { chosen: leader };
  if (!leader) return { chosen: usable(orderBy) };

  const { sizing: now, skew, key } = leader.report;
  const isSkewed = skew.level === 'skewed';
  const finer = isSkewed || now.reachable === null ? (usable(`${key}+${orderBy}`) ?? usable(orderBy)) : undefined;
  const then = finer?.report.sizing;
  const helps =
    then !== undefined &&
    ((isSkewed && then.today.maxRate >= MIN_GAIN * now.today.maxRate) ||
      (now.reachable === null && then.reachable !== null));
  return helps ? { chosen: finer, replaced: leader } : { chosen: leader };
}
