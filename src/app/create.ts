// Makes an app from a library's options. A program should hear of a mistake from `createPinion`, and not from its first call.
import { statSync } from 'node:fs';
import { isObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import type { Settings } from '../config/options.ts';
import { settingsFromOptions } from '../config/settings.ts';
import type { DeclaredServer } from '../gateway/gateway.ts';
import { readDeclared } from '../gateway/settings/declared.ts';
import { readRules } from '../policy/rules.ts';
import { readDefinitions } from '../runs/schedules/definition.ts';
import type { PinionOptions } from './api.ts';
import { App } from './app.ts';
import { pathPolicyOf } from './workspace/paths.ts';

const SOURCE = 'the option "mcpServers"';
/** A program that calls `close` has no supervisor to wait for, and wants to end. */
const LIBRARY_DRAIN_S = 1;

/** A folder that is missing can be made on the first write. Any other failure is reported on use, and may pass. */
function isBlockedByFile(folder: string): boolean {
  try {
    return !statSync(folder).isDirectory();
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ENOTDIR';
  }
}

/** Throws for a folder or a rule that can never work. Makes nothing, and starts nothing. */
function checkOptions(settings: Settings): void {
  if (isBlockedByFile(settings.dataDir)) {
    throw new UserError(`The option "dataDir" must be a folder, but ${settings.dataDir} is a file, or is under one.`);
  }
  if (settings.shell) pathPolicyOf(settings);
  readRules(settings.rules.policy);
}

/** Checks the servers that a program gives, just as those of the config file are checked. */
function libraryServers(given: unknown): DeclaredServer[] {
  if (given === undefined || given === null) return [];
  if (!isObject(given)) throw new UserError('The option "mcpServers" must be an object, with a server for each id.');
  const folder = process.cwd();
  return readDeclared(Object.entries(given).map(([id, entry]) => ({ id, entry, source: SOURCE, folder })));
}

export function createPinion({ mcpServers, tools = [], token, ...given }: PinionOptions = {}): App {
  const servers = libraryServers(mcpServers);
  if (!Array.isArray(tools)) throw new UserError('The option "tools" must be an array of what defineTool returns.');
  const settings = settingsFromOptions({ ...given, drainS: given.drainS ?? LIBRARY_DRAIN_S });
  checkOptions(settings);
  return new App(settings, {
    tools,
    token,
    schedules: readDefinitions(settings.rules.schedules),
    servers,
    isLibrary: true,
  });
}
