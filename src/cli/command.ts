import { App } from '../app/app.ts';
import { declaredSchedules, declaredServers } from '../app/from-settings.ts';
import { stringifyExact } from '../base/exact-json.ts';
import type { Preset } from '../compat/preset.ts';
import type { Settings } from '../config/options.ts';
import type { Flags } from '../config/settings.ts';
import { closeOnSignals } from './signals.ts';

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

export const JSON_FLAG: CommandFlag = { help: 'Print JSON' };

export interface Command {
  /** In the command's words, `NAME` is required, `[NAME]` is not, and `…` allows any number. */
  words: string;
  summary: string;
  details?: string;
  flags?: Record<string, CommandFlag>;
  /** Gives the exit code. */
  run(invocation: Invocation): Promise<number>;
}

/** Makes the app that a command works on, and closes it afterwards or on one of `signals`. */
export async function withApp<Value>(
  { settings, preset }: Invocation,
  use: (app: App) => Promise<Value>,
  signals?: NodeJS.Signals[],
): Promise<Value> {
  const declared = { servers: await declaredServers(settings), schedules: await declaredSchedules(settings) };
  const app = new App(settings, { profile: preset.profile, ...declared });
  closeOnSignals(app, signals);
  try {
    await app.check();
    await preset.prepare?.(app);
    return await use(app);
  } finally {
    await app.close();
  }
}

/** Resolves once the text is written, so that exiting loses none of it. */
export function print(text: string, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  // A reader such as `head` may leave early.
  stream.once('error', () => {});
  const lines = text === '' || text.endsWith('\n') ? text : `${text}\n`;
  return new Promise((resolve) => stream.write(lines, () => resolve()));
}

export function printJson(value: unknown): Promise<void> {
  return print(stringifyExact(value, 2));
}
