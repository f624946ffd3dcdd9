#!/usr/bin/env node
// Starts main.cjs with the code that the build compiled, which saves parsing it. Another V8 ignores that code.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

const folder: string = import.meta.dirname;
const [filename, cache] = [`${folder}/main.cjs`, `${folder}/main.cache`];
const script = new Script(`(function(require,__filename,__dirname){${readFileSync(filename, 'latin1')}\n})`, {
  filename,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});

if (process.env.PINION_SAVE_CODE) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
script.runInThisContext()(require, filename, folder);
