import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

const guidOf = (id) => `00000000-0000-0000-0000-${String(id).padStart(12, '0')}`;

/** The part of the Schema Registry's REST API that serializers use, on loopback. */
export async function startRegistry() {
  const schemas = [];
  const registry = {
    url: '',
    /** An HTTP status to answer with, or `drop` to cut each connection. */
    outage: undefined,
    refused: 0,
    close() {
      server.close().closeAllConnections();
    },
  };

  async function answer(request) {
    const [, kind, name, detail, version] = request.url.split('?')[0].split('/').map(decodeURIComponent);
    if (kind === 'schemas') return schemas.find(({ id, guid }) => detail === (name === 'ids' ? `${id}` : guid));
    if (kind !== 'subjects') return undefined;
    const versions = schemas.filter(({ subject }) => subject === name);
    if (request.method === 'GET') return version === 'latest' ? versions.at(-1) : versions[version - 1];
    const given = (await json(request)) as { schema: string };
    const known = versions.find(({ schema }) => schema === given.schema);
    if (known || detail !== 'versions') return known;
    const id = schemas.length + 1;
    schemas.push({ ...given, id, guid: guidOf(id), subject: name, version: versions.length + 1 });
    return schemas.at(-1);
  }

  const server = createServer(async (request, response) => {
    if (registry.outage) {
      registry.refused++;
      return registry.outage === 'drop' ? request.destroy() : response.writeHead(registry.outage).end('no');
    }
    const found = await answer(request);
    response.writeHead(found ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify(found ?? { error_code: 40403, message: 'Schema not found' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  registry.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return registry;
}
