import type { Setting, Study } from './candidate.js';
import type { ObservedTopic } from './counting/types.js';
import { lookalikeNote, nullLikeNote } from './lookalikes.js';
import { indexOfLargest } from './numbers.js';
import { MAX_ANALYZED_PARTITIONS } from './options.js';
import { partitionRate } from './sizing.js';
import type { SampleTrust } from './types.js';
import { formatCount, formatDuration, formatMoment, formatNumber, formatPercent, plural } from './wording.js';

const DAY_MS = 86_400_000;
/** With fewer records for each partition, chance alone makes loads differ by a tenth or more. */
const GOOD_RECORDS_PER_PARTITION = 100;
const POOR_RECORDS_PER_PARTITION = 10;

interface Caution {
  readonly text: string;
  /** Whether it can make the report wrong, rather than rough. */
  readonly grave?: boolean;
}

function sizeCaution({ counts, assumptions }: Setting): Caution | undefined {
  const needed = Math.ceil((assumptions.rate?.value ?? 0) / partitionRate(assumptions));
  const partitions = Math.max(assumptions.partitions.value, Math.min(needed, MAX_ANALYZED_PARTITIONS));
  if (counts.records >= GOOD_RECORDS_PER_PARTITION * partitions) return undefined;
  return {
    text: `That is few for ${plural(partitions, 'partition')}, so much of any unevenness is chance. Use ${formatCount(GOOD_RECORDS_PER_PARTITION * partitions)} or more.`,
    grave: counts.records < POOR_RECORDS_PER_PARTITION * partitions,
  };
}

function timeCaution({ counts: { time, records }, windows }: Setting): Caution | undefined {
  if (!time)
    return { text: 'No time was found, so peaks and moving hotspots cannot be seen. Name the field with --time.' };
  if (!windows) return { text: 'It has too few records over time to show peaks and moving hotspots.' };
  if (time.lastMs - time.firstMs < DAY_MS)
    return { text: 'It covers less than a day, and may miss the daily peak and its hot keys.' };
  if (time.records < 0.9 * records)
    return { text: `Only ${formatPercent(time.records / records)} of the records have a time.` };
  return undefined;
}

/** Tools that take the last N records of each partition hide the very skew that is being looked for. */
function dumpCaution(topic: ObservedTopic | undefined, partitions: number): Caution | undefined {
  const filled = topic?.records.filter((count) => count > 0) ?? [];
  const most = filled[indexOfLargest(filled)];
  const capped = filled.filter((count) => count === most).length;
  if (most >= 50 && most % 10 === 0 && capped >= Math.max(2, filled.length / 2)) {
    return {
      text: `${capped} partitions have exactly ${plural(most, 'record')}. A dump that takes the same number from each hides hot keys: dump a range of time instead.`,
      grave: true,
    };
  }
  if (filled.length === 1 && partitions > 1 && (topic?.placements.count ?? 0) >= 20) {
    return {
      text: 'Every record comes from one partition, which says nothing of the others. Dump them all.',
      grave: true,
    };
  }
  return undefined;
}

/** Another count can be tried, but the advice then starts from a topic that does not exist. */
function countCaution({ options, counts, observed }: Setting): Caution | undefined {
  const [given, live] = [options.partitions, counts.input.partitions];
  const least = live ?? observed?.records.length ?? 0;
  if (given === undefined || given === live || (live === undefined && given >= least)) return undefined;
  return {
    text: `The topic has ${live === undefined ? 'at least ' : ''}${plural(least, 'partition')}, but the report takes ${formatCount(given)} as the count today. To see what a change of count does, give it with --resize-to.`,
  };
}

function shareOfRows(id: number, rows: Int32Array, keyIds: Int32Array): number {
  let hits = 0;
  for (let at = 0; at < rows.length; at++) if (keyIds[rows[at]] === id) hits++;
  return hits / rows.length;
}

/** A hottest key that is hot in only one half of the sample may not be tomorrow's. */
function driftCaution({ spread, report }: Study, { windows }: Setting): Caution | undefined {
  if (!windows || report.skew.cause !== 'hot-key') return undefined;
  const [hottest] = spread.heaviest(1);
  const half = windows.rows.length >> 1;
  const [early, late] = [windows.rows.subarray(0, half), windows.rows.subarray(half)].map((rows) =>
    shareOfRows(hottest, rows, spread.counts.sampledKeyIds),
  );
  if (Math.max(early, late) < 3 * Math.min(early, late)) return undefined;
  return {
    text: `The hottest ${report.key}, ${report.hotKeys[0].label}, has ${formatPercent(early)} of the first half and ${formatPercent(late)} of the second, so the traffic is changing.`,
  };
}

function sketchCaution({ spread, report }: Study): Caution | undefined {
  const { sketch } = spread.counts;
  if (!sketch) return undefined;
  const loads = spread.isExactAt(report.partitions.count)
    ? 'Partition loads are exact.'
    : 'Give --partitions and --partitioner for exact loads.';
  return {
    text: `${report.key} has too many keys to hold, so their number is an estimate and a key's count may be up to ${formatCount(sketch.maxUndercount)} too low. ${loads}`,
  };
}

function limitCautions({ counts: { orderBy, observed = [] } }: Setting): (Caution | false | undefined)[] {
  return [
    orderBy?.complete === false && {
      text: `Order was checked for the first ${plural(orderBy.entities, `${orderBy.name} value`)} only.`,
    },
    observed.length > 1 && {
      text: `The input mixes ${observed.length} topics. They are counted as one, and the partitioner is judged on ${observed[0].topic}.`,
    },
  ];
}

export function judgeSample(studies: readonly Study[], chosen: Study | undefined, setting: Setting): SampleTrust {
  const { records, time, input, observed } = setting.counts;
  const cautions = [
    sizeCaution(setting),
    input.partitions === undefined && dumpCaution(observed?.[0], setting.assumptions.partitions.value),
    countCaution(setting),
    timeCaution(setting),
    ...studies.flatMap((study) => [driftCaution(study, setting), sketchCaution(study)]),
    ...limitCautions(setting),
  ].filter((caution) => typeof caution === 'object');
  const spellings = [chosen && lookalikeNote(chosen, setting), ...studies.map((study) => nullLikeNote(study, setting))];
  // The widest interval, which a share of one half has.
  const shareMargin = Math.min(1, 0.98 / Math.sqrt(records));
  const points = formatNumber(Number((shareMargin * 100).toPrecision(2)));
  const margin = shareMargin < 0.1 ? ` Chance alone moves a share by up to ${points} percentage points.` : '';
  const span =
    time && time.lastMs > time.firstMs
      ? ` over ${formatDuration(time.lastMs - time.firstMs)} (${time.field}: ${formatMoment(time.firstMs)} to ${formatMoment(time.lastMs)})`
      : '';
  return {
    level: cautions.some(({ grave }) => grave) ? 'poor' : cautions.length > 0 ? 'fair' : 'good',
    from: time && new Date(time.firstMs).toISOString(),
    to: time && new Date(time.lastMs).toISOString(),
    shareMargin,
    summary: `${plural(records, 'record')}${span}.${margin}`,
    cautions: cautions.map(({ text }) => text),
    notes: [...input.notes, ...spellings.filter((note) => note !== undefined)],
  };
}
