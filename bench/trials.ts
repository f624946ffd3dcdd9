// Each trial gives some readings, by name. A run repeats them in rounds.
import { execFile, execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type Build, OWN_BUILD, ROOT, withBuild } from './builds.ts';
import { type Call, expect, overHttp, overStdio } from './client.ts';
import { confinedStarts } from './confinement.ts';
import { databaseTrial } from './database.ts';
import { load, onLoopback } from './load.ts';
import {
  type Entrant,
  quantile,
  sideBySide,
  startMilliseconds,
  type Until,
  untilExit,
  untilHttpReply,
  untilStdioReply,
} from './measure.ts';
import type { NodeMajor } from './nodes.ts';
import { OAuthClient, WITH_OAUTH } from './oauth.ts';
import { restApis } from './openapi.ts';
import { tracingFlag } from './otel.ts';
import { freePort } from './ports.ts';
import { HUNDRED_RULES } from './rules.ts';
import { RUN_TRIALS } from './runs.ts';
import { largeJson, waitingScripts } from './scripts.ts';
import { CHILD, dataFolder, EVERY_RIGHT, onHttp, onStdio, peer, TOKEN, WORK, withPolicy } from './setup.ts';
import { type Subject, using } from './subject.ts';
import {
  echoWithToken,
  jsCall,
  jsonOnlyEcho,
  jsSum,
  LEGACY,
  largeResult,
  legacyEcho,
  modernEcho,
  relayedEcho,
  savedTool,
  shellEcho,
  tclCall,
  tclExpr,
  tclRelay,
} from './workloads.ts';

export type Readings = Record<string, number>;

export interface Plan {
  round: number;
  seconds: number;
  builds: Build[];
  wants(name: string): boolean;
}

const STARTS = 7;
/** Longer than idle workers stay, and than Pinion waits to collect its garbage. */
const REST_MS = 30_000;
const TCL_PROGRAMS: Record<string, string> = {
  procs:
    'proc fib {n} {if {$n < 2} {return $n}; expr {[fib [expr {$n - 1}]] + [fib [expr {$n - 2}]]}}; proc main {} {fib 25}',
  loops:
    'proc main {} {set sum 0; for {set i 0} {$i < 2000000} {incr i} {set sum [expr {($sum + $i * 7) % 1000003}]}; set sum}',
};

const [floor, lite, sdk, sdkQuickJs] = [peer('floor'), peer('mcp-lite'), peer('sdk'), peer('sdk-quickjs')];
const [few, many] = [dataFolder({ tools: 5 }), dataFolder({ tools: 5000 })];
const installed = (path: string): string => join(ROOT, 'node_modules', path);

function echoOnNode(major: NodeMajor): Record<string, Entrant> {
  const engine = '--http-engine=node';
  return {
    [`Node ${major} echo`]: [onHttp(engine), legacyEcho, major],
    [`Node ${major} stateless echo`]: [onHttp(engine), modernEcho, major],
    [`Node ${major} token echo`]: [onHttp(engine, dataFolder({ token: true })), echoWithToken(TOKEN), major],
  };
}

async function entrants(): Promise<Record<string, Entrant>> {
  const proxy = async (): Promise<string[]> => [
    installed('.bin/mcp-proxy'),
    '--host=127.0.0.1',
    `--port=${await freePort()}`,
    '--server=stream',
    '--no-eventStore',
    '--',
    process.execPath,
    ...CHILD,
  ];
  return {
    floor: [floor, legacyEcho],
    echo: [onHttp(), legacyEcho],
    'stateless floor': [floor, modernEcho],
    'stateless echo': [onHttp(), modernEcho],
    'token echo': [onHttp(dataFolder({ token: true })), echoWithToken(TOKEN)],
    'OAuth and policy echo': [
      onHttp(dataFolder({ token: true }), ...WITH_OAUTH, withPolicy(HUNDRED_RULES)),
      async (port) => echoWithToken((await new OAuthClient(port).signIn(TOKEN)).access_token),
    ],
    'traced echo': [[await tracingFlag(), ...onHttp()], legacyEcho],
    ...echoOnNode(22),
    ...echoOnNode(24),
    'uws echo': [onHttp('--http-engine=uws'), legacyEcho],
    expr: [onHttp(), tclExpr],
    'Tcl call': [onHttp(), tclCall],
    'Tcl relay': [onHttp(dataFolder({ child: true }), '--anonymous=basic,gateway'), tclRelay],
    'JS sum': [onHttp(), jsSum],
    'JS call': [onHttp(), jsCall],
    'QuickJS sum': [sdkQuickJs, jsSum],
    'QuickJS call': [sdkQuickJs, jsCall],
    'saved of 5': [onHttp(few), savedTool],
    'saved of 5000': [onHttp(many), savedTool],
    relay: [onHttp(dataFolder({ child: true }), '--anonymous=gateway'), relayedEcho],
    'mcp-proxy': [await proxy(), legacyEcho],
    'large relay': [onHttp(dataFolder({ child: true }), '--anonymous=gateway'), largeResult('mcp__child__echo')],
    'large mcp-proxy': [await proxy(), largeResult('echo')],
    'confined relay': [onHttp(dataFolder({ child: true, confined: true }), '--anonymous=gateway'), relayedEcho],
    'mcp-lite': [lite, jsonOnlyEcho],
    SDK: [sdk, legacyEcho],
  };
}

/** All builds are loaded in the same slices as the peers, so that they meet the same noise. */
async function loads({ round, seconds, builds, wants }: Plan): Promise<Readings> {
  const order: [string, Entrant][] = [];
  for (const build of builds) {
    for (const [name, entrant] of Object.entries(await withBuild(build, entrants))) {
      const [[program]] = entrant;
      if (wants(name) && (build === OWN_BUILD || program === build.program)) order.push([build.prefix + name, entrant]);
    }
  }
  if (round % 2 === 0) order.reverse();
  const figures = await sideBySide(
    order.map(([, entrant]) => entrant),
    seconds,
  );
  return Object.fromEntries(
    order.flatMap(([name], index) =>
      Object.entries(figures[index] ?? {}).map(([figure, value]) => [`${name}/${figure}`, value]),
    ),
  );
}

async function starts({ wants }: Plan): Promise<Readings> {
  const greeted = untilStdioReply('initialize', `{"protocolVersion":"${LEGACY}"}`);
  const all: Record<string, [string[], Until]> = {
    node: [['-e', '0'], untilExit],
    floor: [floor, untilHttpReply],
    HTTP: [onHttp(), untilHttpReply],
    stdio: [onStdio(), greeted],
    'stdio of 5000': [onStdio(many), greeted],
    'first Tcl call': [onStdio(), untilStdioReply('tools/call', tclExpr.params(2))],
    'first call of 5000': [onStdio(many), untilStdioReply('tools/call', savedTool.params(2))],
    'mcp-lite': [lite, untilHttpReply],
    SDK: [sdk, untilHttpReply],
  };
  const times = new Map<string, number[]>();
  for (let start = 0; start < STARTS && wants('start'); start++) {
    for (const [name, [args, until]] of Object.entries(all))
      times.set(name, [...(times.get(name) ?? []), await startMilliseconds(args, until)]);
  }
  return Object.fromEntries([...times].map(([name, each]) => [`start/${name}`, quantile(each, 0.5)]));
}

/** The milliseconds that each run of a job took, one after another. */
async function repeat(seconds: number, job: () => Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  for (const end = performance.now() + seconds * 1000; performance.now() < end; ) {
    const began = performance.now();
    await job();
    times.push(performance.now() - began);
  }
  return times;
}

async function shell({ seconds, wants }: Plan): Promise<Readings> {
  if (!wants('shell')) return {};
  const ours = await using(onHttp(...EVERY_RIGHT), async (subject) => {
    const target = onLoopback(await subject.port());
    await load(target, shellEcho, 2, 1);
    return load(target, shellEcho, seconds, 1);
  });
  // From a fresh Node, since a large process is slower to fork.
  const spawning = `const times = [], run = require('util').promisify(require('child_process').execFile);
    (async () => { for (let n = 0; n < 300; n++) { const began = performance.now(); await run('bash', ['-c', 'echo hi']); times.push(performance.now() - began); }
    console.log(times.join()); })()`;
  const { stdout } = await promisify(execFile)(process.execPath, ['-e', spawning], { env: { PATH: '/usr/bin:/bin' } });
  return { 'shell/warm': quantile(ours, 0.5), 'shell/spawn': quantile(stdout.split(',').map(Number), 0.5) };
}

async function files({ seconds, wants }: Plan): Promise<Readings> {
  if (!wants('files')) return {};
  const [path, contents] = [join(WORK, 'note'), 'A line of text.\n'.repeat(256)];
  writeFileSync(path, contents);
  const rateOf = (args: string[]): Promise<number> =>
    using(args, async (subject) => {
      const call = overStdio(subject);
      const read = (): Promise<void> => expect(call('read_file', { path }), contents);
      await repeat(2, read);
      return (await repeat(seconds, read)).length / seconds;
    });
  return {
    'files/ours': await rateOf(onStdio('--shell')),
    'files/theirs': await rateOf([installed('.bin/mcp-server-filesystem'), WORK]),
  };
}

async function tcl({ wants }: Plan): Promise<Readings> {
  if (!wants('tclsh')) return {};
  return using(onStdio(), async (subject) => {
    const call = overStdio(subject);
    const readings: Readings = {};
    for (const [name, program] of Object.entries(TCL_PROGRAMS)) {
      const timed = `${program}; puts [list [lindex [time {set answer [main]}] 0] $answer]`;
      const [ours, native]: [number[], number[]] = [[], []];
      for (let run = 0; run < 7; run++) {
        const [time, answer] = (await call('bin__tcl_execute', { script: timed })).text.split(' ');
        const [nativeTime, nativeAnswer] = String(execFileSync('tclsh', { input: timed })).split(' ');
        if (answer !== nativeAnswer) throw new Error(`The ${name} gave ${answer}, and in tclsh ${nativeAnswer}.`);
        ours.push(Number(time) / 1000);
        native.push(Number(nativeTime) / 1000);
      }
      Object.assign(readings, { [`${name}/ours`]: quantile(ours, 0.5), [`${name}/tclsh`]: quantile(native, 0.5) });
    }
    return readings;
  });
}

async function useAndRest(subject: Subject, call: Call): Promise<number> {
  for (let n = 0; n < 200; n++) {
    await expect(call('bin__tcl_execute', { script: `expr {${n} + 2}` }), String(n + 2));
    await expect(call('bin__tcl_execute', { script: `mcp::call mcp__child__echo {text ${n}}` }), String(n));
    await expect(call('shell_run', { command: `echo ${n}` }), new RegExp(`^${n}\n`));
  }
  await sleep(REST_MS);
  return subject.megabytes('VmRSS');
}

/** Runs in the first round only, since the rest is long and the reading steady. */
async function afterUse({ round, wants }: Plan): Promise<Readings> {
  if (round > 1 || !wants('after use')) return {};
  const flags = (): string[] => [dataFolder({ child: true }), ...EVERY_RIGHT];
  const [http, stdio] = await Promise.all([
    using(onHttp(...flags()), async (subject) => useAndRest(subject, overHttp(await subject.port()))),
    using(onStdio(...flags()), (subject) => useAndRest(subject, overStdio(subject))),
  ]);
  return { 'after use/HTTP': http, 'after use/stdio': stdio };
}

type Trial = (plan: Plan) => Promise<Readings>;

function forEachBuild(trial: Trial): Trial {
  return async (plan: Plan): Promise<Readings> => {
    const readings: Readings = {};
    for (const build of plan.round % 2 === 0 ? plan.builds.toReversed() : plan.builds) {
      const own = await withBuild(build, () => trial(plan));
      for (const [name, value] of Object.entries(own)) readings[build.prefix + name] = value;
    }
    return readings;
  };
}

export const TRIALS: Trial[] = [
  loads,
  ...[starts, confinedStarts, shell, files, tcl, waitingScripts, largeJson, afterUse].map(forEachBuild),
  // An earlier build may have no runs, and no REST APIs.
  ...RUN_TRIALS,
  databaseTrial,
  restApis,
];
