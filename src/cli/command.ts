import { App } from '../app/app.ts';
import type { Preset } from '../compat/presets.ts';
import type { Settings } from '../config/options.ts';
import type { Flags } from '../config/settings.ts';
import type { CallContext } from '../core/context.ts';

/** A command as it was typed. */
export interface Invocation {
  preset: Preset;
  settings: Settings;
  flags: Flags;
  /** The words after the command's name. */
  words: string[];
}

export interface CommandFlag {
  /** How help shows the value. A switch has none, and one that ends in `…` may be repeated. */
  value?: string;
  short?: string;
  help: string;
}

export interface Command {
  /** Its words: `NAME` is required, `[NAME]` is not, and `…` allows any number. */
  words: string;
  summary: string;
  details?: string;
  flags?: Record<string, CommandFlag>;
  /** Gives the exit code. */
  run(invocation: Invocation): Promise<number>;
}

/** The server that a command works on. Under an old name, its first start imports the old data. */
export async function openServer({ settings, preset }: Invocation): Promise<App> {
  const server = new App(settings, preset);
  await server.check();
  if (preset.replaces === 'tcl-mcp-server')
    await (await import('./commands/import.ts')).importOnce(server, settings.dataDir);
  return server;
}

export function ownersContext({ owner }: App): CallContext {
  return { caller: owner, signal: new AbortController().signal, progress: (): void => {}, log: (): void => {} };
}

/** Resolves once the text is written, so that exiting loses none of it. */
export function print(text: string, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  // A reader such as `head` may leave early.
  stream.once('error', () => {});
  return new Promise((resolve) =>
    stream.write(text === '' || text.endsWith('\n') ? text : `${text}\n`, () => resolve()),
  );
}

export function printJson(value: unknown): Promise<void> {
  return print(JSON.stringify(value, undefined, 2));
}
