// The thread that reads a description. The build makes this a file of its own.
import { parentPort, workerData } from 'node:worker_threads';
import { stringifyExactCopies } from '../../../base/exact-json.ts';
import type { JsonObject } from '../../../base/json.ts';
import type { ServerConfig } from '../../settings/format.ts';
import type { Reading, ReadJob } from '../read.ts';
import { firstServer, oauthEndpoints, withoutSlash } from './addresses.ts';
import { catalogOf } from './catalog.ts';
import { Documents } from './documents.ts';
import { Schemas } from './schemas.ts';
import { serversOf } from './swagger.ts';
import { keyOf } from './template.ts';

function checkVersion({ openapi, swagger }: JsonObject): void {
  if (/^3\b/.test(String(openapi)) || /^2\b/.test(String(swagger))) return;
  const fix = 'Give the JSON or YAML itself, and not a page that shows it';
  throw new Error(`its description is not Swagger 2.0 or OpenAPI 3: it has no such "swagger" or "openapi". ${fix}`);
}

function givenParameters({ headers = {}, oauth }: ServerConfig, base: URL): Set<string> {
  const cookies = Object.entries(headers).flatMap(([name, value]) => (/^cookie$/i.test(name) ? value.split(';') : []));
  return new Set([
    ...(oauth || base.username || base.password ? [keyOf('header', 'authorization')] : []),
    ...Object.keys(headers).map((name) => keyOf('header', name)),
    ...[...base.searchParams.keys()].map((name) => keyOf('query', name)),
    ...cookies.map((cookie) => keyOf('cookie', cookie.split('=')[0]?.trim())),
  ]);
}

async function read({ config, fixedBase, isForAddresses }: ReadJob): Promise<Reading> {
  const documents = new Documents({ ...config, url: config.url ?? fixedBase });
  const root = await documents.load();
  checkVersion(root);
  const listed = root.swagger ? serversOf(root, documents.url) : [root.servers ?? []].flat();
  const described = firstServer(listed.length > 0 ? listed : [{}], documents.url);
  const address = config.url ?? fixedBase ?? (described && withoutSlash(described));
  if (address === undefined)
    throw new Error("its description has no whole address for the API. Give the API's base as --url");
  const used = new URL(address);
  const base = withoutSlash(used);
  if (isForAddresses) return { base, endpoints: oauthEndpoints(root, config.oauth?.grant, used) };
  const hasMoved = config.url === undefined && described !== undefined && withoutSlash(described) !== base;
  const problems = hasMoved
    ? [`Requests still go to ${base}. Set url, if the API has moved to ${withoutSlash(described)}`]
    : [];
  const bases = { used, described, isDescriptionLocal: documents.url.protocol === 'file:' };
  const given = givenParameters(config, used);
  const description = { root, documents, schemas: new Schemas(documents), bases, given, notes: new Set<string>() };
  return { base, catalog: stringifyExactCopies(catalogOf(description, config.pin === true, problems)) };
}

void read(workerData).then((reading) => parentPort?.postMessage(reading));
