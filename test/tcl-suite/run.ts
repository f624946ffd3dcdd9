// Runs Tcl's own test files inside the module. It fails if too few pass, or if a failure has no stated reason.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { tclSource } from '../../scripts/tcl/source.ts';
import { reasonForAbort, reasonForFailure } from './reasons.ts';

const LEAST_PASSES = 8900;
const LOGS = join(import.meta.dirname, '../../build/tcl-suite');

const source = await tclSource();
const chosen = process.argv.slice(2);
const files =
  chosen.length > 0 ? [...chosen] : readdirSync(join(source, 'tests')).filter((name) => name.endsWith('.test'));
const totals = { passed: 0, skipped: 0 };
const reasons = new Map();
const unexplained = [];

function note(name, reason) {
  if (reason) reasons.set(reason, [...(reasons.get(reason) ?? []), name]);
  else unexplained.push(name);
}

function tally(file, { log, abort }) {
  writeFileSync(join(LOGS, `${file}.log`), `${log}\n${abort ?? ''}`);
  totals.passed += log.match(/^\+\+\+\+ .* PASSED$/gm)?.length ?? 0;
  totals.skipped += log.match(/^\+\+\+\+ .* SKIPPED/gm)?.length ?? 0;
  for (const [text, name] of log.matchAll(/^==== (\S+) [\s\S]*?^==== \1 FAILED$/gm))
    note(name, reasonForFailure(name, text));
  if (abort !== undefined) note(`the rest of ${file}`, reasonForAbort(file, abort));
}

async function work() {
  const runner = fork(join(import.meta.dirname, 'runner.ts'), [source], {
    execArgv: [...process.execArgv, '--stack-size=7000'],
  });
  for (let file = files.shift(); file; file = files.shift()) {
    runner.send(file);
    tally(file, (await once(runner, 'message'))[0]);
  }
  runner.disconnect();
}

mkdirSync(LOGS, { recursive: true });
await Promise.all(Array.from({ length: Math.min(availableParallelism(), 4) }, work));

for (const [reason, names] of reasons) console.log(`${reason} (${names.length}):\n  ${names.sort().join(', ')}\n`);
if (unexplained.length > 0) console.log(`No stated reason; see ${LOGS}:\n  ${unexplained.join(', ')}\n`);
const explained = [...reasons.values()].flat().filter((name) => !name.includes(' ')).length;
console.log(
  `Tcl's own tests: ${totals.passed} pass, ${explained} fail for a stated reason, ${unexplained.length} for none; their own constraints leave out ${totals.skipped}.`,
);
process.exitCode = unexplained.length === 0 && (chosen.length > 0 || totals.passed >= LEAST_PASSES) ? 0 : 1;
