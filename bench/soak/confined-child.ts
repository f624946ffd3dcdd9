// A confined child, mcp__confined__*, whose processes can be found even if they outlive the server.
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { processState, procFile } from '../../src/sandbox/process-tree.ts';
import { CHILD, folderOf, saveRecord } from '../setup.ts';

const markOf = (dataFlag: string): string => `confined-for-${basename(folderOf(dataFlag))}`;

/** A host gives it a proxy, which is more to leak. It never connects. */
export function addConfinedChild(dataFlag: string): void {
  saveRecord(dataFlag, 'servers', 'confined', {
    format: 2,
    id: 'confined',
    name: 'Confined',
    command: process.execPath,
    args: [...CHILD, markOf(dataFlag)],
    max_retries: 1000,
    confine: { hosts: ['pinion.test'] },
  });
}

/** The child and the sandbox's processes around it, whoever their parent is by now. */
export function confinedProcesses(dataFlag: string): number[] {
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 0 && procFile(pid, 'cmdline').includes(markOf(dataFlag)) && processState(pid).alive);
}
