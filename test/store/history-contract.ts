// What every store's history must do. `openTwo(t)` gives the histories of two instances of one empty store.
import assert from 'node:assert/strict';
import { test } from 'node:test';

const DAY = 86_400_000;
const NOW = Date.now();
const ago = (ms) => new Date(NOW - ms).toISOString();
let serial = 0;

export function entry(msAgo, fields = {}) {
  const { caller = 'ann#1' } = fields;
  const key = `${ago(msAgo)}${String(serial++).padStart(9, '0')}`;
  return { key, outcome: 'error', caller, tool: 'echo', credential: caller, party: caller, ...fields };
}

const byKey = (one, other) => (one.key < other.key ? 1 : -1);
const found = async (history, query = {}) => (await history.query({ limit: 100_000, ...query })).entries;

export function historyContract(openTwo) {
  const contract = (title, body) => test(`history: ${title}`, async (t) => body(...(await openTwo(t))));

  contract('any instance finds whole entries, newest first, and each once', async (one, two) => {
    assert.deepEqual(await one.query({ limit: 10 }), { entries: [], damaged: 0 });
    const message = 'é\n"😀"\\ \u2028';
    const entries = [entry(2 * DAY, { message }), entry(5, { caller: 'bob#2', later: [1] }), entry(9), entry(9)];
    await one.append(entries.slice(0, 3));
    await two.append(entries.slice(2));
    await two.append([]);
    for (const history of [one, two]) assert.deepEqual(await found(history), entries.toSorted(byKey));
  });

  contract('a query takes what fits all of its fields', async (one) => {
    const entries = {
      old: entry(3 * DAY),
      change: entry(80, { outcome: 'ok', tool: 'sbin__mcp_add' }),
      client: entry(70, { caller: 'ann#1/c', credential: 'ann#1', outcome: 'refused' }),
      namesake: entry(60, { caller: 'ann#2', tool: 'mcp__a__b' }),
      longer: entry(50, { caller: 'anna#3', tool: 'mcpxxaxxb' }),
      odd: entry(40, { caller: 'jwt:é"%\\', tool: 'a"\\%\né\\' }),
      granted: entry(30, { party: undefined }),
    };
    await one.append(Object.values(entries));
    const nameOf = ({ key }) => Object.keys(entries).find((name) => entries[name].key === key);
    for (const [query, expected] of [
      [{ failed: true }, 'granted odd longer namesake client old'],
      [{ caller: 'ann' }, 'granted namesake client change old'],
      [{ caller: 'ann#1', failed: true, since: ago(DAY) }, 'granted client'],
      [{ caller: 'jwt:é"%\\' }, 'odd'],
      [{ caller: 'a%' }, ''],
      [{ tool: 'mcp__*' }, 'namesake'],
      [{ tool: '*mcp*a*' }, 'longer namesake change'],
      [{ tool: 'ech' }, ''],
      [{ tool: '*n*' }, 'change'],
      [{ tool: '*"\\%*é\\' }, 'odd'],
      [{ own: { credential: 'ann#1', party: 'ann#1' } }, 'change old'],
      [{ since: ago(50) }, 'granted odd longer'],
      [{ before: entries.client.key, limit: 1 }, 'change'],
    ]) {
      assert.equal((await found(one, query)).map(nameOf).join(' '), expected, JSON.stringify(query));
    }
  });

  contract('pages and a scan each give every entry once', async (one, two) => {
    const entries = Array.from({ length: 3000 }, (_, n) =>
      entry(((n * 7) % 500) * 600_000, { caller: `c#${n % 3}`, message: 'x'.repeat(900) }),
    );
    await Promise.all([one.append(entries.slice(0, 1500)), two.append(entries.slice(1500))]);
    const paged = [];
    for (let page; page?.length !== 0; paged.push(...page)) {
      page = await found(two, { before: paged.at(-1)?.key, limit: 370 });
    }
    const scanned = [];
    for await (const page of one.scan()) scanned.push(...page.entries);
    assert.deepEqual(paged, entries.sort(byKey));
    assert.deepEqual(scanned.sort(byKey), entries);
  });

  contract('pruning removes what is too old', async (one, two) => {
    const kept = entry(9 * DAY);
    await one.append([entry(12 * DAY), entry(12 * DAY, { outcome: 'ok' }), kept]);
    assert.deepEqual(await two.prune({ since: ago(10 * DAY), maxBytes: 2 ** 30 }), []);
    assert.deepEqual(await found(one), [kept]);
  });

  contract("a flood loses its own oldest entries, and neither its changes nor another's", async (one, two) => {
    const others = [entry(5 * DAY, { caller: 'bob#2' }), entry(6 * DAY, { outcome: 'ok' })];
    const flood = Array.from({ length: 4000 }, (_, n) => entry((4000 - n) * 60_000, { message: 'x'.repeat(900) }));
    await one.append([...others, ...flood]);
    const limits = { since: ago(30 * DAY), maxBytes: 3_000_000 };
    const losers = await Promise.all([one.prune(limits), two.prune(limits)]);
    assert.deepEqual([...new Set(losers.flat())], ['ann#1']);
    const left = await found(one);
    assert.deepEqual(left.slice(-2), others);
    assert.deepEqual(left.slice(0, 1000), flood.slice(-1000).reverse());
    assert.ok(JSON.stringify(left).length < 3_300_000, `${left.length} are left`);
  });
}
