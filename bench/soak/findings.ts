export interface Plan {
  /** The short form judges only what does not depend on the machine's speed. */
  short: boolean;
  seed: number;
  engines: string[];
  /** Which hogs the part `sharing` runs. */
  hogs: RegExp;
}

export function note(line: string): void {
  console.log(`  ${line}`);
}

export function judge(met: boolean, line: string): void {
  note(met ? line : `MISSED: ${line}`);
  if (!met) process.exitCode = 1;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
