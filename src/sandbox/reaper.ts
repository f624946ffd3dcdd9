// Nothing that Pinion starts outlives it, even if it is killed. A small shell holds a pipe from Pinion, and when that
// closes, it kills what is left of each process tree: see process-tree.ts.
import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';

export const TREE_VARIABLE = 'PINION_FAMILY';
/** Begins the tag of every process tree of this process. */
export const INSTANCE_TAG: string = `${process.pid}-${Date.now()}`;

const IDLE_MS = 5000;
/** Each line names all the leaders. It sweeps three times, for processes that fork meanwhile. */
const REAPER_SCRIPT = `
while read -r line; do leaders=$line; done
[ -n "$leaders" ] && for sweep in 1 2 3; do
  for file in /proc/[0-9]*/stat; do
    read -r stat < "$file" || continue
    set -- \${stat##*) }
    case " $leaders " in *" $4 "*) kill -KILL "\${stat%% *}" ;; esac
  done
  kill -KILL $(grep -lsz '^${TREE_VARIABLE}=${INSTANCE_TAG}-' /proc/[0-9]*/environ | cut -d/ -f3)
done`;

const leaders: Set<number> = new Set();
let reaper: ChildProcess | undefined;
let idleTimer: NodeJS.Timeout | undefined;

function startReaper(): ChildProcess {
  const shell = spawn('/bin/sh', ['-c', REAPER_SCRIPT], {
    detached: true,
    cwd: '/',
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const lost = (): void => {
    if (reaper === shell) reaper = undefined;
  };
  shell.on('error', lost).on('exit', lost).unref();
  (shell.stdin as Socket | undefined)?.on('error', lost).unref();
  return shell;
}

/** Stops the reaper if it has no tree to watch, and resolves once it has gone. */
export async function stopReaperIfIdle(): Promise<void> {
  const idle = leaders.size === 0 ? reaper : undefined;
  if (idle === undefined) return;
  reaper = undefined;
  clearTimeout(idleTimer);
  idle.ref();
  idle.stdin?.end();
  await new Promise((resolve) => idle.on('exit', resolve).on('error', resolve));
}

function updateReaper(): void {
  reaper ??= startReaper();
  reaper.stdin?.write(`${[...leaders].join(' ')}\n`);
  clearTimeout(idleTimer);
  if (leaders.size === 0) idleTimer = setTimeout(stopReaperIfIdle, IDLE_MS).unref();
}

export function addToReaper(leader: number): void {
  leaders.add(leader);
  updateReaper();
}

/** For a tree whose processes have all been killed. */
export function removeFromReaper(leader: number): void {
  if (leaders.delete(leader)) updateReaper();
}
