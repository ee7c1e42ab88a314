import { KeylaneError } from '../errors.js';
import { checkText, invalidOption } from '../option-checks.js';
import { planKeyBytes, spellPlanKey } from '../partitioning/plan/index.js';
import type { StreamHistory } from './history.js';

/** For a group that reads only part of a stream. Tenants are named as in the plan. */
export interface StreamConsumerOptions {
  /** Reads only the own topics of these tenants. While a tenant has none, its records are among the rest. */
  readonly tenant?: string | readonly string[];
  /** Reads everything but the own topics of these tenants. */
  readonly exceptTenants?: readonly string[];
  /** The group that reads the other part. A record whose key has moved waits for that group to finish the key. */
  readonly follows?: string | FollowedGroups;
}

/** For a stream that three or more groups share. */
export interface FollowedGroups {
  /** Reads the main topic, and every tenant that is not listed. */
  readonly rest?: string;
  readonly tenants?: Readonly<Record<string, string>>;
}

function tenantNames(option: string, value: unknown): Set<string> {
  const names: unknown[] = [value].flat();
  if (names.length === 0) throw invalidOption(option, 'at least one tenant', value);
  return new Set(names.map((name) => spellPlanKey(planKeyBytes(checkText(option, name)))));
}

/** Which group answers for each topic of a stream, as one group sees it. */
export class StreamPart {
  readonly group: string;
  /** The tenants that this group reads alone, if it does. */
  readonly tenants: ReadonlySet<string> | undefined;
  readonly #restGroup: string;
  readonly #tenantGroups = new Map<string, string>();

  constructor(group: string, { tenant, exceptTenants, follows }: StreamConsumerOptions) {
    this.group = group;
    this.#restGroup = group;
    if (tenant !== undefined && exceptTenants !== undefined) {
      throw invalidOption('exceptTenants', 'left out when tenant is given', exceptTenants);
    }
    if (tenant === undefined && exceptTenants === undefined) {
      if (follows !== undefined) throw invalidOption('follows', 'given together with tenant or exceptTenants', follows);
      return;
    }
    const named = typeof follows === 'object' && follows !== null ? follows : undefined;
    const listed = new Map(Object.entries(named?.tenants ?? {}).map(([n, g]) => [spellPlanKey(planKeyBytes(n)), g]));
    if (tenant === undefined) {
      for (const name of tenantNames('exceptTenants', exceptTenants)) {
        this.#tenantGroups.set(name, this.#followed(named ? listed.get(name) : follows, `tenant "${name}"`));
      }
      return;
    }
    this.tenants = tenantNames('tenant', tenant);
    this.#restGroup = this.#followed(named ? named.rest : follows, 'the rest');
    for (const [name, other] of listed) {
      if (!this.tenants.has(name)) this.#tenantGroups.set(name, this.#followed(other, `tenant "${name}"`));
    }
    for (const name of this.tenants) this.#tenantGroups.set(name, group);
  }

  /** By topic, for every topic that the stream has used. */
  readersOf(history: StreamHistory): Map<string, string> {
    const readers = new Map<string, string>();
    for (const { topic, tenant } of history.epochs.flatMap(({ router }) => router.topics)) {
      readers.set(topic, (tenant === undefined ? undefined : this.#tenantGroups.get(tenant)) ?? this.#restGroup);
    }
    return readers;
  }

  #followed(other: unknown, part: string): string {
    if (other === this.group) throw invalidOption('follows', 'another group than this one', other);
    if (other !== undefined) return checkText('follows', other);
    throw new KeylaneError(
      `Group "${this.group}" reads only part of its stream, so it cannot tell by itself when a key that moved is ` +
        `finished. Name the group that reads ${part} in the follows option.`,
      { code: 'INVALID_OPTION' },
    );
  }
}
