import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import standalone from 'ajv/dist/standalone/index.js';
import { AJV_OPTIONS } from '../src/registry/schema-compiler.ts';
import type { TclLimits } from '../src/tcl/limits.ts';
import { builtInTools } from '../src/tools.ts';

/** Compiles the built-in tools' schemas to plain code, so that a server need not load ajv for them. */
export function buildValidators(path: string): void {
  const ajv = new Ajv2020({ ...AJV_OPTIONS, code: { source: true } });
  const exported: Record<string, string> = {};
  // No schema depends on a setting, and no handler runs here.
  for (const { name, inputSchema } of builtInTools({} as TclLimits)) {
    ajv.addSchema(inputSchema, name);
    exported[JSON.stringify(inputSchema)] = name;
  }
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, standalone(ajv, exported));
}
