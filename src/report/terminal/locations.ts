import { formatKey } from '../../partitioning/key-text.js';
import type { KeyLocation, Locations } from '../../partitioning/locate.js';
import { shareOfKeysMoved } from '../../partitioning/partition-for.js';
import { SCHEMES } from '../../partitioning/schemes.js';
import { utf8Bytes } from '../../partitioning/utf8.js';
import { formatCount, formatPercent, plural } from './numbers.js';
import { style } from './style.js';
import { right, table } from './table.js';
import { wrap } from './text.js';

/** With more keys than this, other clients get a count of disagreements instead of a list. */
const MAX_KEYS_COMPARED = 4;

function keyTable({ keys, keyEncoding, resizeTo }: Locations): string[] {
  const showsBytes = keyEncoding === 'int32' || keyEncoding === 'int64';
  const columns = ['key', ...(showsBytes ? ['bytes'] : []), right('partition')];
  if (resizeTo !== undefined) columns.push(right(`with ${resizeTo}`), '');
  const row = ({ key, keyHex, partition, resized }: KeyLocation): string[] => [
    formatKey(utf8Bytes(key), 60),
    ...(showsBytes ? [keyHex] : []),
    style.bold(String(partition)),
    ...(resized ? [String(resized.partition), resized.moves ? style.yellow('moves') : 'stays'] : []),
  ];
  return table(columns, keys.map(row));
}

function resizeLines({ keys, partitions, resizeTo }: Locations): string[] {
  if (resizeTo === undefined) return [];
  const moved = keys.filter(({ resized }) => resized?.moves).length;
  const text =
    `Going from ${partitions} to ${plural(resizeTo, 'partition')} moves ${formatCount(moved)} of the ` +
    `${plural(keys.length, 'key')} above, and about ${formatPercent(shareOfKeysMoved(partitions, resizeTo))} of all keys.`;
  return ['', ...wrap(text)];
}

function otherClientLines({ keys, partitioner }: Locations): string[] {
  const others = SCHEMES.filter(({ name }) => name !== partitioner).map((scheme) => ({
    ...scheme,
    differences: keys.filter((key) => key.byPartitioner[scheme.name] !== key.partition).length,
  }));
  const differing = others.filter(({ differences }) => differences > 0);
  if (differing.length === 0) return ['', 'Every other partitioner agrees.'];
  const listsPartitions = keys.length <= MAX_KEYS_COMPARED;
  const rows = differing.map(({ name, usedBy, differences }) => [
    name,
    listsPartitions ? keys.map((key) => key.byPartitioner[name] ?? 'none').join(', ') : formatCount(differences),
    style.dim(usedBy),
  ]);
  const agreeing = others.filter(({ differences }) => differences === 0).map(({ name }) => name);
  return [
    '',
    'Other clients would disagree:',
    ...table(['partitioner', listsPartitions ? 'partition' : right('keys elsewhere'), 'used by'], rows),
    ...(agreeing.length > 0 ? ['', ...wrap(`These agree here: ${agreeing.join(', ')}.`)] : []),
  ];
}

export function locationLines(locations: Locations): string[] {
  return [
    `With ${plural(locations.partitions, 'partition')} and the ${locations.partitioner} partitioner:`,
    ...keyTable(locations),
    ...resizeLines(locations),
    ...otherClientLines(locations),
  ];
}
