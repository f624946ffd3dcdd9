import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import standalone from 'ajv/dist/standalone/index.js';
import { OPTIONS, SETTING_NAMES, type Settings } from '../src/cli/options.ts';
import { SERVER_SCHEMA } from '../src/gateway/format.ts';
import { AJV_OPTIONS } from '../src/registry/schema-compiler.ts';
import { Server } from '../src/server.ts';
import { FILE_SCHEMA } from '../src/tcl/saved/format.ts';

/** Compiles the built-in schemas to plain code, keyed by their JSON, so that a server need not load ajv for them. */
export function buildValidators(path: string): void {
  const defaults = Object.fromEntries(SETTING_NAMES.map((name) => [name, OPTIONS[name].fallback])) as Settings;
  const { registry, owner } = new Server({
    ...defaults,
    privileged: true,
    shell: true,
    dataDir: join(dirname(path), 'no-data'),
  });
  const schemas = [...registry.visibleTo(owner).map(({ inputSchema }) => inputSchema), FILE_SCHEMA, SERVER_SCHEMA];

  const ajv = new Ajv2020({ ...AJV_OPTIONS, code: { source: true } });
  const exported: Record<string, string> = {};
  for (const [index, schema] of schemas.entries()) {
    ajv.addSchema(schema, `schema${index}`);
    exported[JSON.stringify(schema)] = `schema${index}`;
  }
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, standalone(ajv, exported));
}
