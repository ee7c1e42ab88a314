import { Document, isMap, isScalar, isSeq, type Scalar, type YAMLMap } from 'yaml';
import { escapeInvisible } from '../key-text.js';
import { checkPlan } from './check.js';
import { tenantTopicOf } from './names.js';
import type { Plan } from './types.js';

/** The reasons to write above a plan's fields. Entries of `tenants` and `salt` go by their names in the plan. */
export interface PlanComments {
  readonly header?: string;
  readonly stream?: string;
  readonly key?: string;
  readonly partitioner?: string;
  readonly partitions?: string;
  readonly tenants?: Readonly<Record<string, string>>;
  readonly salt?: Readonly<Record<string, string>>;
}

const SCHEMA_LINE = '# yaml-language-server: $schema=./node_modules/keylane/schema/plan.schema.json';
const COMMENT_WIDTH = 100;

const FIELD_NOTES = {
  stream: 'The name that producers and consumers use, and the name of the main topic.',
  key: 'Producers make each key with compositeKey(...) from these fields, in this order.',
  partitioner: 'How a key is turned into a partition.',
  partitions: 'Partitions of the main topic.',
  tenants: 'A key whose first part is one of these names goes to a topic of its own, and keeps its order.',
  salt: 'Each of these keys is spread over so many partitions, and gives up its order.',
};

/** The body of a YAML comment: wrapped, and with nothing in it that could end the comment. */
function commentText(text: string): string {
  const wrap = new RegExp(`(?=.{${COMMENT_WIDTH + 1}})(.{1,${COMMENT_WIDTH}}) `, 'gy');
  const lines = text.split('\n').flatMap((line) => escapeInvisible(line).replace(wrap, '$1\n').split('\n'));
  return lines.map((line) => ` ${line}`).join('\n');
}

function annotate(map: unknown, notes: Readonly<Record<string, string | undefined>>, spaced: boolean): void {
  if (!isMap(map)) return;
  for (const { key } of (map as YAMLMap<Scalar>).items) {
    const name = String(key.value);
    const note = Object.hasOwn(notes, name) ? notes[name] : undefined;
    if (!note || !isScalar(key)) continue;
    key.commentBefore = commentText(note);
    key.spaceBefore = spaced;
  }
}

/** The plan as commented YAML, which `parsePlan` reads back to the same plan. */
export function formatPlan(plan: Plan, comments: PlanComments = {}): string {
  const { tenants, salt, ...main } = checkPlan(plan);
  const tenantEntries = Object.entries(tenants).map(([name, { topic, ...own }]): [string, unknown] => [
    name,
    topic === tenantTopicOf(main.stream, name) ? own : { topic, ...own },
  ]);
  const document = new Document(
    {
      ...main,
      ...(tenantEntries.length > 0 && { tenants: new Map(tenantEntries) }),
      ...(Object.keys(salt).length > 0 && { salt: new Map(Object.entries(salt)) }),
    },
    // Other tools read YAML 1.1, where a bare `no` or `1_000` is not text.
    { compat: 'yaml-1.1', aliasDuplicateObjects: false },
  );
  const keyFields = document.get('key', true);
  if (isSeq(keyFields)) keyFields.flow = true;

  const notes: Record<string, string> = { ...FIELD_NOTES };
  for (const field of ['stream', 'key', 'partitioner', 'partitions'] as const) {
    if (comments[field]) notes[field] += `\n${comments[field]}`;
  }
  annotate(document.contents, notes, true);
  annotate(document.get('tenants', true), comments.tenants ?? {}, false);
  annotate(document.get('salt', true), comments.salt ?? {}, false);
  document.commentBefore = commentText(comments.header ?? 'A keylane plan. Put it in force with `keylane apply`.');
  return `${SCHEMA_LINE}\n${document.toString({ lineWidth: 0, flowCollectionPadding: false })}`;
}
