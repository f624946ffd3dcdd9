// Makes sure that no child process outlives Pinion, even if Pinion is killed. The reaper is a small shell that reads a
// pipe from Pinion. When the pipe closes, it kills what is left of each process tree: see process-tree.ts.
import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';

/** The environment variable that tags every process of a tree. */
export const TREE_VARIABLE = 'PINION_FAMILY';
/** Begins the tag of every process tree of this process. */
export const INSTANCE_TAG: string = `${process.pid}-${Date.now()}`;

const IDLE_MS = 5000;
/** Each line of input lists every tree's leader. The script sweeps three times, to catch processes that fork. */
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
  const forget = (): void => {
    if (reaper === shell) reaper = undefined;
  };
  shell.on('error', forget).on('exit', forget).unref();
  (shell.stdin as Socket | undefined)?.on('error', forget).unref();
  return shell;
}

/** Stops the reaper if it has no tree to watch, and resolves once it has gone. */
export async function stopReaperIfIdle(): Promise<void> {
  if (leaders.size > 0 || reaper === undefined) return;
  const idle = reaper;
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

/** Has a tree killed when Pinion ends. `leader` is the pid of the tree's session leader. */
export function addToReaper(leader: number): void {
  leaders.add(leader);
  updateReaper();
}

/** Call this once all of a tree's processes have been killed. */
export function removeFromReaper(leader: number): void {
  const wasWatched = leaders.delete(leader);
  if (wasWatched) updateReaper();
}
