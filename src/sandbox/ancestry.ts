import { procFile } from './process-tree.ts';
import { TREE_VARIABLE } from './reaper.ts';

const parentOf = (pid: number): number => Number(/^PPid:\s*(\d+)/m.exec(procFile(pid, 'status'))?.[1] ?? 0);

/**
 * Whether this process descends from a shell, a server or a tclsh that a Pinion started. A process that sets out to
 * hide that can, by leaving both its environment and its parent behind.
 */
export function wasStartedByPinion(): boolean {
  for (let pid = process.pid; pid > 0; pid = parentOf(pid)) {
    if (`\0${procFile(pid, 'environ')}`.includes(`\0${TREE_VARIABLE}=`)) return true;
  }
  return false;
}
