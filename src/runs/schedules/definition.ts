// A schedule as people write it: for a tool, a command, the config file or the library.
import { stringifyExactCopies } from '../../base/exact-json.ts';
import { isObject } from '../../base/json.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { UserError } from '../../base/user-error.ts';
import { plainName } from '../../core/names.ts';
import { checkRhythm, type Rhythm } from './cron.ts';

export const MAX_SCHEDULES = 1000;
const MAX_ARGUMENTS_BYTES = 2 ** 20;
const MAX_TEXT_LENGTH = 256;
const ID = /^\w[\w.-]{0,63}$/;
const KEYS: string[] = ['id', 'cron', 'timezone', 'tool', 'arguments'];
const STARTS_RUNS = /^bin__(js_execute|tcl_execute|exec_tool)$/;

export interface Definition extends Rhythm {
  id: string;
  tool: string;
  /** As JSON text, in which long numbers keep their digits. */
  arguments: string;
}

function textAt(entry: Record<string, unknown>, key: string): string {
  const text = entry[key];
  if (typeof text === 'string' && text.trim() !== '' && text.length <= MAX_TEXT_LENGTH) return text.trim();
  throw new UserError(`A schedule's "${key}" must be a text of 1 to ${MAX_TEXT_LENGTH} characters.`);
}

function startsRun(tool: unknown, args: unknown): boolean {
  if (typeof tool !== 'string' || !STARTS_RUNS.test(plainName(tool)) || !isObject(args)) return false;
  return Boolean(args.background) || startsRun(args.tool_path, args.params);
}

export function readRhythm(entry: Record<string, unknown>): Rhythm {
  const timezone = entry.timezone === undefined || entry.timezone === null ? 'UTC' : textAt(entry, 'timezone');
  const rhythm = { cron: textAt(entry, 'cron').replace(/\s+/g, ' '), timezone };
  checkRhythm(rhythm);
  return rhythm;
}

export function readDefinition(entry: unknown): Definition {
  if (!isObject(entry)) throw new UserError('A schedule must be an object with "id", "cron" and "tool".');
  const unknown = Object.keys(entry).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) {
    const hint = didYouMean(unknown, KEYS) || ` Its keys are ${KEYS.join(', ')}.`;
    throw new UserError(`A schedule has no key ${JSON.stringify(unknown)}.${hint}`);
  }
  const [id, tool, args] = [textAt(entry, 'id'), textAt(entry, 'tool'), entry.arguments ?? {}];
  if (!ID.test(id))
    throw new UserError("A schedule's id may hold up to 64 letters, digits and _, and . or - after the first.");
  if (!isObject(args)) throw new UserError('A schedule\'s "arguments" must be an object.');
  if (startsRun(tool, args)) {
    throw new UserError('Each tick is already a background run. Leave "background" out of the arguments.');
  }
  const json = stringifyExactCopies(args);
  if (Buffer.byteLength(json) > MAX_ARGUMENTS_BYTES) {
    throw new UserError("A schedule's arguments may have 1 MB. Save the script as a tool, and schedule that.");
  }
  return { id, ...readRhythm(entry), tool, arguments: json };
}

/** The config file's schedules, or a program's. An error says where the mistake is. */
export function readDefinitions(written: readonly { entry: unknown; source: string }[]): Definition[] {
  const ids = new Set<string>();
  return written.map(({ entry, source }) => {
    try {
      const definition = readDefinition(entry);
      if (ids.has(definition.id)) throw new UserError(`Two schedules have the id ${definition.id}. Rename one.`);
      if (ids.add(definition.id).size > MAX_SCHEDULES) throw new UserError(`There may be ${MAX_SCHEDULES} schedules.`);
      return definition;
    } catch (error) {
      throw error instanceof UserError ? new UserError(`${source}: ${error.message}`) : error;
    }
  });
}
