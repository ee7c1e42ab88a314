import type { SchemeName } from '../schemes.js';

export const PLAN_VERSION = 1;

/** A tenant's own topic. Settings that it leaves out are the stream's. */
export interface TenantPlan {
  readonly partitions: number;
  /** It starts with `<stream>.`. Default `<stream>.tenant.<name>`. */
  readonly topic?: string;
  readonly replicationFactor?: number;
  readonly config?: Readonly<Record<string, string | number | boolean>>;
}

/** Where a stream's keys go. A name under `tenants` or `salt` is exact UTF-8 text, or `hex:` and the bytes in hex. */
export interface Plan {
  readonly version?: typeof PLAN_VERSION;
  /** Also the name of the main topic. */
  readonly stream: string;
  readonly partitions: number;
  /** The fields that make the key, in the order given to `compositeKey`. */
  readonly key?: readonly string[];
  /** Default `java`. A custom partitioner is only named here; each producer brings the function. */
  readonly partitioner?: SchemeName | { readonly custom: string };
  /** Default: the broker's own setting. */
  readonly replicationFactor?: number;
  /** Kafka topic settings, such as `retention.ms`. */
  readonly config?: Readonly<Record<string, string | number | boolean>>;
  /** Keys whose first part is one of these names go to that tenant's own topic. */
  readonly tenants?: Readonly<Record<string, TenantPlan>>;
  /** Each of these keys is spread over so many partitions, and gives up its order. */
  readonly salt?: Readonly<Record<string, number>>;
}

export interface CheckedTenant extends TenantPlan {
  readonly topic: string;
  readonly config?: Readonly<Record<string, string>>;
}

/** A valid plan with its defaults filled in and one spelling for each name. It is plain JSON. */
export interface CheckedPlan extends Plan {
  readonly version: typeof PLAN_VERSION;
  readonly partitioner: SchemeName | { readonly custom: string };
  readonly config?: Readonly<Record<string, string>>;
  readonly tenants: Readonly<Record<string, CheckedTenant>>;
  readonly salt: Readonly<Record<string, number>>;
}

export const PLAN_LIMITS = {
  /** Kafka's controller creates no more in one request. */
  partitions: 10_000,
  /** Kafka keeps it in an int16. */
  replicationFactor: 32_767,
  tenants: 1_000,
  saltedKeys: 1_000,
  buckets: 256,
  /** A plan is stored as one record, and brokers take 1 MB by default. */
  bytes: 512 * 1024,
} as const;
