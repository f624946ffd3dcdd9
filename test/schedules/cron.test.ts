import assert from 'node:assert/strict';
import { test } from 'node:test';
import { nextTick } from '../../src/runs/schedules/cron.ts';
import { readDefinition, readDefinitions } from '../../src/runs/schedules/definition.ts';

/** Each tick is sought from a moment after the last, as the ticker does. */
function ticks(cron, timezone, from, count) {
  let at = Date.parse(from);
  return Array.from({ length: count }, () => {
    at = nextTick({ cron, timezone }, at + 7);
    return new Date(at).toISOString().slice(5, 16);
  }).join(' ');
}

test('a time that the clocks skip or repeat fires once', () => {
  assert.equal(ticks('30 2 * * *', 'America/New_York', '2027-03-13T00:00Z', 3), '03-13T07:30 03-14T07:00 03-15T06:30');
  assert.equal(ticks('30 1 * * *', 'America/New_York', '2027-11-06T00:00Z', 3), '11-06T05:30 11-07T05:30 11-08T06:30');
  assert.equal(ticks('30 2 * * *', 'Europe/Berlin', '2027-10-30T00:00Z', 3), '10-30T00:30 10-31T00:30 11-01T01:30');
  assert.equal(
    ticks('45 1 * * *', 'Australia/Lord_Howe', '2027-04-02T00:00Z', 3),
    '04-02T14:45 04-03T14:45 04-04T15:15',
  );
  // Pinion starts again within the repeated hour.
  assert.equal(ticks('30 1 * * *', 'America/New_York', '2027-11-07T06:10Z', 1), '11-08T06:30');
});

test('a schedule for every hour keeps its pace when the clocks change', () => {
  assert.equal(ticks('0 * * * *', 'America/New_York', '2027-11-07T04:30Z', 3), '11-07T05:00 11-07T06:00 11-07T07:00');
  assert.equal(ticks('0 * * * *', 'America/New_York', '2027-03-14T05:30Z', 3), '03-14T06:00 03-14T07:00 03-14T08:00');
});

test('around each change of the clocks, the ticks are those of someone who reads the clock every quarter of an hour', () => {
  const QUARTER = 900_000;
  const changes = {
    'America/New_York': ['2027-03-14T07:00Z', '2027-11-07T06:00Z'],
    'America/Santiago': ['2027-04-04T03:00Z', '2027-09-05T04:00Z'],
    'Australia/Lord_Howe': ['2027-04-03T15:00Z', '2027-10-02T15:30Z'],
    'Pacific/Chatham': ['2027-04-03T14:00Z', '2027-09-25T14:00Z'],
    'Antarctica/Troll': ['2027-03-28T01:00Z', '2027-10-31T01:00Z'],
  };
  const crons = { '15,45 0-3,23': /T(0[0-3]|23):[14]5/, '0 */2': /T\d[02468]:00/, '30 *': /:30:/ };
  for (const [timezone, times] of Object.entries(changes)) {
    const format = new Intl.DateTimeFormat('sv', { timeZone: timezone, dateStyle: 'short', timeStyle: 'short' });
    const clockAt = (time) => Date.parse(`${format.format(time)}Z`);
    for (const change of times.map(Date.parse)) {
      assert.notEqual(clockAt(change) - clockAt(change - QUARTER), QUARTER);
      const moments = Array.from({ length: 40 }, (_, n) => change + (n - 16) * QUARTER);
      for (const [fields, pattern] of Object.entries(crons)) {
        const fits = (reading) => pattern.test(new Date(reading).toISOString());
        let unseen = clockAt(moments[0]);
        const due = moments.filter((time) => {
          const passed = [];
          for (; unseen <= clockAt(time); unseen += QUARTER) passed.push(unseen);
          return fields.endsWith('*') ? fits(clockAt(time)) : passed.some(fits);
        });
        for (const time of moments.filter((each) => each < due.at(-1))) {
          const found = nextTick({ cron: `${fields} * * *`, timezone }, time);
          const expected = due.find((tick) => tick > time);
          assert.equal(found, expected, `${fields} in ${timezone}, after ${new Date(time).toISOString()}`);
        }
      }
    }
  }
  assert.equal(ticks('0 12 29 2 *', 'Europe/Paris', '2028-06-01T00:00Z', 1), '02-29T11:00');
});

test('cron is read as crontab reads it', () => {
  assert.equal(ticks('0 0 1 * mon', 'UTC', '2027-03-25T00:00Z', 3), '03-29T00:00 04-01T00:00 04-05T00:00');
  assert.equal(ticks('5/30 * * * *', 'UTC', '2027-01-01T00:00Z', 2), '01-01T00:05 01-01T00:35');
  assert.equal(ticks('@daily', 'Asia/Kolkata', '2027-01-01T00:00Z', 1), '01-01T18:30');
  assert.equal(readDefinition({ id: 'a', cron: ' 0\t9  * * * ', tool: 'echo' }).cron, '0 9 * * *');
});

test('a mistake in a schedule is named, and ids, arguments and their number are bounded', () => {
  const good = { id: 'a', cron: '* * * * *', tool: 'echo' };
  for (const [change, message] of [
    [{ cron: '* * * *' }, /five fields, or six/],
    [{ cron: '0 0 0 1 1 * 2090' }, /five fields, or six/],
    [{ cron: '2090-01-01T00:00:00' }, /five fields, or six/],
    [{ cron: '61 * * * *' }, /Invalid value for minute: 61/],
    [{ cron: '@reboot' }, /is not valid/],
    [{ cron: '0 0 30 2 *' }, /never comes/],
    [{ timezone: 'Paris' }, /time zone "Paris" is unknown/],
    [{ timezone: 'BST' }, /time zone "BST" is unknown/],
    [{ time_zone: 'UTC' }, /no key "time_zone".*timezone/],
    [{ id: '../a' }, /id may hold/],
    [{ id: 'a'.repeat(65) }, /up to 64/],
    [{ tool: undefined }, /"tool" must be a text/],
    [{ arguments: [] }, /must be an object/],
    [{ arguments: { text: 'x'.repeat(2 ** 20) } }, /may have 1 MB/],
    [{ tool: 'bin__js_execute', arguments: { background: true } }, /already a background run/],
    [
      { tool: 'bin__exec_tool', arguments: { tool_path: '/bin/js_execute', params: { background: true } } },
      /already a/,
    ],
  ]) {
    assert.throws(() => readDefinition({ ...good, ...change }), message);
  }
  const many = (count) =>
    Array.from({ length: count }, (_, n) => ({ entry: { ...good, id: `s${n}` }, source: 'here' }));
  assert.throws(() => readDefinitions(many(1001)), /here: There may be 1000 schedules/);
  assert.throws(() => readDefinitions([...many(1), ...many(1)]), /Two schedules have the id s0/);
});
