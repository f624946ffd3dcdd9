// Trials of REST APIs as tools: a call's cost, and GitHub's description of 13 MB.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fetched } from './builds.ts';
import { type Call, expect, overHttp, overStdio } from './client.ts';
import { GITHUB_QUERIES } from './github-queries.ts';
import { quantile, sideBySide, startMilliseconds, untilHttpReply } from './measure.ts';
import { dataFolder, onHttp, onStdio, peer, saveRecord, WORK } from './setup.ts';
import { type Subject, using } from './subject.ts';
import type { Plan, Readings } from './trials.ts';
import { legacyEcho, type Workload } from './workloads.ts';

const IN_FLIGHT = 32;
const WARM_UP_MS = 3000;
const STARTS = 9;
/** Longer than Pinion waits to collect its garbage. */
const REST_MS = 18_000;
const RIGHTS: string[] = ['--privileged', '--anonymous=basic,gateway,admin'];

function echoing(name: string): Workload {
  return {
    headers: legacyEcho.headers,
    params: (serial: number): string => `{"name":"${name}","arguments":{"text":"n${serial}"}}`,
    expected: (serial: number): string => JSON.stringify({ text: `n${serial}` }),
  };
}

function cpuOnStdio(args: string[], tool: string, seconds: number): Promise<number> {
  return using(args, async (subject) => {
    subject.child.stderr.resume();
    const call = overStdio(subject);
    let count = 0;
    const caller = async (end: number): Promise<void> => {
      while (performance.now() < end) await expect(call(tool, { text: `n${++count}` }), /^\{\s*"text": ?"n\d+"\s*\}$/);
    };
    const load = (ms: number): Promise<unknown> =>
      Promise.all(Array.from({ length: IN_FLIGHT }, () => caller(performance.now() + ms)));
    await load(WARM_UP_MS);
    const [cpuBefore, countBefore] = [subject.cpuMicroseconds(), count];
    await load(seconds * 1000);
    return (subject.cpuMicroseconds() - cpuBefore) / (count - countBefore);
  });
}

async function calls(url: string, seconds: number): Promise<Readings> {
  const openapi = join(WORK, 'echo-api.json');
  const parameters = [{ name: 'text', in: 'path', required: true, schema: { type: 'string' } }];
  const paths = {
    '/echo/{text}': { get: { operationId: 'echo', parameters, responses: { 200: { description: '' } } } },
  };
  writeFileSync(openapi, JSON.stringify({ openapi: '3.0.3', info: { title: 'Echo', version: '1' }, paths }));
  const folder = dataFolder();
  saveRecord(folder, 'servers', 'api', {
    format: 5,
    id: 'api',
    name: 'API',
    openapi,
    url,
    headers: { 'X-Key': 'a-bench-key' },
  });
  const [ours, relay] = await sideBySide(
    [
      [onHttp(folder, '--anonymous=gateway'), echoing('mcp__api__echo')],
      [[...peer('undici-relay'), url], echoing('echo')],
    ],
    seconds,
  );
  // Over HTTP, the bridge answers a call on another stream than its request's, so the two meet on stdio.
  const bridge = join(fetched('openapi-bridge'), 'node_modules/.bin/openapi-mcp-server');
  return {
    'API call/ours': ours?.cpu as number,
    'API call/undici': relay?.cpu as number,
    'API call/stdio': await cpuOnStdio(onStdio(folder), 'mcp__api__echo', seconds),
    'API call/bridge': await cpuOnStdio(
      [bridge, '--api-base-url', url, '--openapi-spec', openapi, '--verbose', 'false'],
      'echo',
      seconds,
    ),
  };
}

/** The longest that another caller's echo takes until the work is done. */
async function longestWait(call: Call, work: Promise<unknown>): Promise<number> {
  let isDone = false;
  let longest = 0;
  const done = work.finally(() => {
    isDone = true;
  });
  while (!isDone) {
    const began = performance.now();
    await expect(call('echo', { text: 'a' }), 'a');
    longest = Math.max(longest, performance.now() - began);
    await sleep(2);
  }
  await done;
  return longest;
}

async function warmedUp(subject: Subject): Promise<Call> {
  const call = overHttp(await subject.port());
  for (let n = 0; n < 20; n++) await expect(call('echo', { text: 'a' }), 'a');
  return call;
}

async function adding(subject: Subject, url: string): Promise<Readings> {
  const call = await warmedUp(subject);
  const openapi = join(fetched('openapi'), 'api.github.com.json');
  const began = performance.now();
  const added = expect(call('sbin__mcp_add', { id: 'gh', name: 'GitHub', openapi, url }), /with 1234 tools/);
  const held = await longestWait(call, added);
  return { 'API add/time': performance.now() - began, 'API add/held': held };
}

async function searchAndCall(call: Call): Promise<void> {
  await expect(call('bin__search_tools', { query: 'get a repository' }), /mcp__gh__/);
  await expect(call('mcp__gh__repos_get', { owner: 'a', repo: 'b' }), '{"text":"b"}');
}

async function percentFound(call: Call): Promise<number> {
  let found = 0;
  for (const [query, right] of Object.entries(GITHUB_QUERIES)) {
    const { results } = JSON.parse((await call('bin__search_tools', { query, limit: 5 })).text);
    const names = (results as { mcp_name: string }[]).map(({ mcp_name }) => mcp_name);
    if (right.some((id) => names.includes(`mcp__gh__${id.replace('/', '_')}`))) found++;
  }
  return (100 * found) / Object.keys(GITHUB_QUERIES).length;
}

/** The rest is long, and the readings are steady, so this runs in the first round only. */
async function github(url: string): Promise<Readings> {
  const folder = dataFolder();
  const added = await using(onHttp(folder, ...RIGHTS), (subject) => adding(subject, url));
  const megabytes = (subject: Subject): Promise<number> => sleep(REST_MS).then(() => subject.megabytes('VmRSS'));
  const [without, [rss, found]] = await Promise.all([
    using(onHttp(...RIGHTS), (subject) => warmedUp(subject).then(() => megabytes(subject))),
    using(onHttp(folder, ...RIGHTS), async (subject) => {
      const call = await warmedUp(subject);
      await searchAndCall(call);
      return [await megabytes(subject), await percentFound(call)] as const;
    }),
  ]);
  const used = { 'API use/grown': rss - without, 'API use/found': found };
  const starts: [number[], number[]] = [[], []];
  for (let start = 0; start < STARTS; start++) {
    starts[0].push(await startMilliseconds(onHttp(folder), untilHttpReply));
    starts[1].push(await startMilliseconds(onHttp(), untilHttpReply));
  }
  return {
    ...added,
    ...used,
    'API start/with': quantile(starts[0], 0.5),
    'API start/without': quantile(starts[1], 0.5),
  };
}

export async function restApis({ round, seconds, wants }: Plan): Promise<Readings> {
  if (!wants('API call') && !wants('API GitHub')) return {};
  return using(peer('rest-api'), async (api) => {
    const url = `http://127.0.0.1:${await api.port()}`;
    return {
      ...(wants('API call') && (await calls(url, seconds))),
      ...(round === 1 && wants('API GitHub') && (await github(url))),
      ...{ 'API add/allowed time': 3000, 'API add/allowed hold': 50, 'API use/allowed': 20, 'API use/wanted': 80 },
    };
  });
}
