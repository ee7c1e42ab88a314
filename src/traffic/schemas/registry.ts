import { unescape as percentDecoded } from 'node:querystring';
import { KeylaneError, messageOf } from '../../errors.js';

const TIMEOUT_MS = 10_000;
const MAX_REFERENCES = 1000;

interface StoredSchema {
  readonly schema: string;
  readonly schemaType?: string;
  readonly references?: readonly { readonly subject: string; readonly version: number }[];
}

export interface Schemas {
  /** AVRO, PROTOBUF or JSON. */
  readonly type: string;
  /** Each comes after those that it refers to. */
  readonly texts: readonly string[];
}

/** Reads schemas through the REST interface of Confluent's Schema Registry. */
export class SchemaRegistry {
  /** Without the login, so that it can be shown. */
  readonly address: string;
  readonly #headers: Record<string, string> = { accept: 'application/vnd.schemaregistry.v1+json, application/json' };

  constructor(location: string) {
    const url = /^https?:\/\//i.test(location) && URL.canParse(location) ? new URL(location) : undefined;
    if (!url || url.pathname.includes('@')) {
      const message =
        'The Schema Registry must be a URL such as https://user:password@host:8081. Write a / in the password as %2F.';
      throw new KeylaneError(message, { code: 'INVALID_OPTION' });
    }
    this.address = url.origin + url.pathname.replace(/\/$/, '');
    const login = `${percentDecoded(url.username)}:${percentDecoded(url.password)}`;
    if (login !== ':') this.#headers.authorization = `Basic ${Buffer.from(login).toString('base64')}`;
  }

  /** Undefined when the registry has no such id. */
  async schemasOf(id: number): Promise<Schemas | undefined> {
    const stored = await this.#get(`/schemas/ids/${id}`);
    if (!stored) return undefined;
    const texts: string[] = [];
    const seen = new Set<string>();
    const add = async ({ schema, references }: StoredSchema): Promise<void> => {
      for (const { subject, version } of references ?? []) {
        const path = `/subjects/${encodeURIComponent(subject)}/versions/${Number(version)}?deleted=true`;
        if (seen.has(path)) continue;
        if (seen.add(path).size > MAX_REFERENCES)
          throw this.failure(`gives schema ${id} over ${MAX_REFERENCES} references, which is the limit.`);
        const referred = await this.#get(path);
        if (!referred) throw this.failure(`lacks version ${version} of ${subject}, which schema ${id} refers to.`);
        await add(referred);
      }
      texts.push(schema);
    };
    await add(stored);
    return { type: stored.schemaType ?? 'AVRO', texts };
  }

  failure(what: string, cause?: unknown): KeylaneError {
    return new KeylaneError(`The Schema Registry at ${this.address} ${what}`, { code: 'SCHEMA_REGISTRY', cause });
  }

  async #get(path: string): Promise<StoredSchema | undefined> {
    const request = { headers: this.#headers, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await fetch(this.address + path, request).catch((error) => {
      throw this.failure(`cannot be reached: ${messageOf(error.cause ?? error)}. Check the URL.`, error);
    });
    const body = (await response.json().catch(() => undefined)) as Partial<StoredSchema> | undefined;
    if (response.status === 404) return undefined;
    if (response.status === 401 || response.status === 403) {
      throw this.failure('refused the login. Put it in the URL, as in https://user:password@host.');
    }
    if (response.ok && typeof body?.schema === 'string') return body as StoredSchema;
    throw this.failure(`answered ${path} with status ${response.status} and no schema. Check the URL.`);
  }
}
