#!/usr/bin/env node
// Starts main.cjs with the V8 code cache from the build, which saves parsing it. Another V8 version ignores the cache.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

const folder: string = import.meta.dirname;
const filename: string = `${folder}/main.cjs`;
const cache: string = `${folder}/main.cache`;
const script = new Script(`(function(require,__filename,__dirname){${readFileSync(filename, 'latin1')}\n})`, {
  filename,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});

if (process.env.PINION_SAVE_CODE) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
// Each file in the bundle asks for its built-in modules anew, and `require` is slow to give even those.
const loaded: Record<string, unknown> = {};
script.runInThisContext()((name: string) => (loaded[name] ??= require(name)), filename, folder);
