#!/usr/bin/env node
// Runs the parts of main.pack, each when it is first imported. The file is read whole and at once, so that a running
// server outlasts an upgrade or a shortage of descriptors.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

type Place = [start: number, end: number];

/** The first line of the pack. */
interface Contents {
  main: string;
  places: Record<string, Place>;
}

/** A part that has run. `open` makes its exports, if it has any. */
interface Part {
  open?(): unknown;
}

const folder: string = import.meta.dirname;
const filename: string = `${folder}/main.pack`;
/** Each transport has its own code cache, so that neither pays to load the other's code. */
const cache: string = `${folder}/${process.argv.includes('serve') ? 'serve' : 'main'}.cache`;
const pack: Buffer = readFileSync(filename);
const firstPart: number = pack.indexOf('\n') + 1;
const { main, places }: Contents = JSON.parse(pack.toString('latin1', 0, firstPart));
const loaded: Record<string, unknown> = {};

/** The part that every run needs has a V8 code cache from the build. Another V8 version ignores the cache. */
function compile(name: string, source: string): Script {
  if (name !== main) return new Script(source, { filename: `${filename}/${name.slice(2)}` });
  const script = new Script(source, { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined });
  if (process.env.PINION_SAVE_CODE) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
  return script;
}

function runPart(name: string): Part {
  const [start, end] = places[name] as Place;
  const part: Part = {};
  const source = pack.toString('latin1', firstPart + start, firstPart + end);
  compile(name, source).runInThisContext()(load, part, filename, folder);
  return part;
}

/** Built-in modules are remembered too, since each file asks for them anew, and `require` is slow to give even those. */
function load(name: string): unknown {
  loaded[name] ??= places[name] ? ((name === main ? mainPart : runPart(name)).open?.() ?? {}) : require(name);
  return loaded[name];
}

const mainPart: Part = runPart(main);
