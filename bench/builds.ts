// The builds of Pinion under measurement: this checkout's, and that of a commit to compare it with.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';

export const ROOT: string = join(import.meta.dirname, '..');

export interface Build {
  program: string;
  /** Stands before the names of this build's readings. */
  prefix: string;
}

export const OWN_BUILD: Build = { program: join(ROOT, 'dist/pinion.cjs'), prefix: '' };

let current: Build = OWN_BUILD;

export const currentProgram = (): string => current.program;

/** Has every Pinion that `job` describes be of this build. */
export async function withBuild<Value>(build: Build, job: () => Promise<Value>): Promise<Value> {
  current = build;
  try {
    return await job();
  } finally {
    current = OWN_BUILD;
  }
}

/** Has the Makefile fetch something, once, and gives its folder. */
export function fetched(folder: string): string {
  execFileSync('make', ['--silent', `build/${folder}/.installed`], { cwd: ROOT, stdio: ['ignore', 2, 2] });
  return join(ROOT, 'build', folder);
}

/** Builds a commit under build/, once. */
export function buildCommit(commit: string): Build {
  const git = (...args: string[]): string => execFileSync('git', args, { cwd: ROOT, encoding: 'utf8' }).trim();
  const hash = git('rev-parse', '--short=7', '--verify', '--end-of-options', `${commit}^{commit}`);
  const folder = join(ROOT, 'build/commits', hash);
  const program = join(folder, 'dist/pinion.cjs');
  if (!existsSync(program)) {
    mkdirSync(folder, { recursive: true });
    git('archive', `--output=${folder}.tar`, hash);
    execFileSync('tar', ['-xf', `${folder}.tar`], { cwd: folder });
    execFileSync('make', { cwd: folder, stdio: ['ignore', process.stderr, process.stderr] });
  }
  return { program, prefix: `${hash} ` };
}
