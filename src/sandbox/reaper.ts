// Nothing that Pinion starts outlives it, even if it is killed. A small shell holds a pipe from Pinion, and when that
// closes, it kills what is left of each family: see family.ts.
import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';

export const FAMILY_VARIABLE = 'PINION_FAMILY';
/** Begins the tag of every family of this process. */
export const CLAN: string = `${process.pid}-${Date.now()}`;

const IDLE_MS = 5000;
/** Each line names all the leaders. It sweeps three times, for processes that fork meanwhile. */
const GUARDIAN = `
while read -r line; do leaders=$line; done
[ -n "$leaders" ] && for sweep in 1 2 3; do
  for file in /proc/[0-9]*/stat; do
    read -r stat < "$file" || continue
    set -- \${stat##*) }
    case " $leaders " in *" $4 "*) kill -KILL "\${stat%% *}" ;; esac
  done
  kill -KILL $(grep -lsz '^${FAMILY_VARIABLE}=${CLAN}-' /proc/[0-9]*/environ | cut -d/ -f3)
done`;

const leaders: Set<number> = new Set();
let guardian: ChildProcess | undefined;
let dismissal: NodeJS.Timeout | undefined;

function hire(): ChildProcess {
  const shell = spawn('/bin/sh', ['-c', GUARDIAN], {
    detached: true,
    cwd: '/',
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const lost = (): void => {
    if (guardian === shell) guardian = undefined;
  };
  shell.on('error', lost).on('exit', lost).unref();
  (shell.stdin as Socket | undefined)?.on('error', lost).unref();
  return shell;
}

function dismiss(): void {
  guardian?.stdin?.end();
  guardian = undefined;
}

function brief(): void {
  guardian ??= hire();
  guardian.stdin?.write(`${[...leaders].join(' ')}\n`);
  clearTimeout(dismissal);
  if (leaders.size === 0) dismissal = setTimeout(dismiss, IDLE_MS).unref();
}

export function guard(leader: number): void {
  leaders.add(leader);
  brief();
}

/** For a family whose processes have all been killed. */
export function release(leader: number): void {
  if (leaders.delete(leader)) brief();
}
