// What a child can reach, for starting it and for showing.
import { type Confined, viewOf } from '../../sandbox/confine/view.ts';
import { serverEnvironment } from '../../sandbox/environment.ts';
import { isWithin } from '../../sandbox/path-policy.ts';
import type { ServerConfig } from './format.ts';
import { expandConfig, expandReferences, redact } from './secrets.ts';

/** `config` has its other references expanded. */
export function confinedOf({ command = '', args = [], env, cwd, confine, references }: ServerConfig): Confined {
  const expand = (paths: string[] = []): string[] =>
    references === 'everywhere' ? paths.map((path) => expandReferences(path)) : paths;
  return {
    command,
    args,
    env: serverEnvironment(env),
    cwd: cwd ?? process.cwd(),
    read: expand(confine?.read),
    write: expand(confine?.write),
  };
}

function confinedReach(config: ServerConfig): string {
  const { program, read, write } = viewOf(confinedOf(expandConfig(config)));
  const outermost = program.filter((path) => !program.some((other) => other !== path && isWithin(path, other)));
  const reads = ['the system', ...outermost, ...read].join(', ');
  const writes = ['its own home', ...write].join(', ');
  return `confined; reads ${reads}; writes ${writes}; connects to ${config.confine?.hosts?.join(', ') || 'no host'}`;
}

/** What a server may reach, as one line, or `undefined` for a remote. */
export function reachOf(config: ServerConfig): string | undefined {
  if (config.command === undefined) return undefined;
  if (config.confine === undefined) return "not confined; all that Pinion's user can reach";
  try {
    return redact(confinedReach(config), config);
  } catch (error) {
    return redact(`confined, and cannot start: ${(error as Error).message}`, config);
  }
}
