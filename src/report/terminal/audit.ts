import { listed } from '../../analysis/wording.js';
import type { AuditReport, Example, Finding, TopicAudit } from '../../audit/types.js';
import { formatCount, formatPercent, plural, safeText, style, table, wrap } from './index.js';

const TITLES: Readonly<Record<Finding['kind'], string>> = {
  resize: 'a resize',
  'mixed-partitioners': 'mixed partitioners',
  'key-encoding': 'a changed key encoding',
  'unexplained-split': 'keys split for an unknown reason',
  'split-entity': 'sequences split between partitions',
  'sequence-backwards': 'sequence numbers that go backwards',
};

function verdict({ clean, topics, records, input }: AuditReport): string {
  const scope = `${plural(records, 'record')} of ${safeText(input)}`;
  if (topics.length === 0) return `None of the ${scope} has a key, so they have no order to keep.`;
  if (clean) return `No sign of broken order in ${scope}.`;
  const causes = new Set(topics.flatMap(({ findings }) => findings.map(({ kind }) => TITLES[kind])));
  return `Key order is not assured in ${scope}: ${listed([...causes])}.`;
}

function exampleLines(topic: string, examples: readonly Example[]): string[] {
  const rows = examples.flatMap(({ key, records }) =>
    records.map(({ partition, offset, time, detail = '' }, index) => [
      index === 0 ? key : '',
      (topic ? `${safeText(topic)}[${partition}]` : `partition ${partition}`) +
        (offset === null ? '' : ` offset ${offset}`),
      style.dim(time ?? ''),
      detail,
    ]),
  );
  return table(['', '', '', ''], rows, '    ');
}

function findingLines(topic: string, { kind, count, summary, fix, examples }: Finding): string[] {
  const more = count - examples.length;
  return [
    '',
    style.yellow(TITLES[kind].replace(/^./, (first) => first.toUpperCase())),
    ...wrap(summary, { indent: '  ' }),
    ...exampleLines(topic, examples),
    ...(more > 0 && examples.length > 0 ? [style.dim(`    and ${formatCount(more)} more`)] : []),
    ...wrap(`Next: ${fix}`, { indent: '  ' }),
  ];
}

function topicLines({ topic, keys, splitKeys, writers, sequence, findings }: TopicAudit): string[] {
  const split = splitKeys === 0 ? 'none' : `${formatCount(splitKeys)} (${formatPercent(splitKeys / keys)})`;
  const facts = [`${topic ? `${safeText(topic)}: ` : ''}${plural(keys, 'key')}, ${split} in more than one partition.`];
  if (writers.length > 0) {
    facts.push(
      `Written with ${listed(writers.map((by) => `${by.partitioner} on ${plural(by.partitions, 'partition')}`))}.`,
    );
  }
  if (sequence) {
    const { checked, backwards, repeats, splitEntities } = sequence;
    facts.push(
      `Of ${plural(checked, 'sequence number')}, ${formatCount(backwards)} went backwards and ${formatCount(repeats)} repeated the one before.`,
    );
    if (splitEntities > 0)
      facts.push(`${plural(splitEntities, 'sequence')} could only be checked partition by partition.`);
  }
  return ['', ...wrap(facts.join(' ')), ...findings.flatMap((finding) => findingLines(topic, finding))];
}

export function auditLines(report: AuditReport): string[] {
  const { clean, topics, notes } = report;
  const remarks = [...notes];
  if (topics.length > 0 && !topics[0].sequence)
    remarks.push('Add --sequence FIELD to check the order within partitions too.');
  if (!clean)
    remarks.push('Causes are the likeliest ones. Times are record timestamps: context, never proof of order.');
  return [
    ...wrap(verdict(report)).map((line) => style.bold(clean ? style.green(line) : style.red(line))),
    ...topics.flatMap(topicLines),
    ...(remarks.length > 0 ? [''] : []),
    ...remarks.flatMap((remark) => wrap(safeText(remark)).map(style.dim)),
  ];
}
