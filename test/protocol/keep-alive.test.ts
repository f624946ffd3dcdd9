import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BOTH, open, post, readEvents } from '../support/http.ts';
import { modern, textOf, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { eventually, FIXTURE, serve } from '../support/processes.ts';

/** The server's timers of five seconds take a hundredth of that. */
const HURRY = 'const wait = setTimeout; setTimeout = (then, ms, ...more) => wait(then, ms === 5000 ? 50 : ms, ...more)';
const HURRIED = ['--import', `data:text/javascript,${encodeURIComponent(HURRY)}`, ...FIXTURE];

for (const { engine, options } of ENGINES) {
  test(`a silent call gets its headers, and progress if it has a token, on ${engine}`, options, async (t) => {
    const server = await serve({ engine, program: HURRIED });
    t.after(server.stop);
    const streamOf = async (body) => {
      const response = await open(server.url, { body, headers: BOTH });
      assert.equal(response.headers['content-type'], 'text/event-stream');
      return readEvents(response);
    };
    const hold = (meta?) => toolCall('hold', { key: 'k' }, meta);
    const plain = await Promise.all([hold(), modern(hold())].map(streamOf));
    for (const body of [hold({ progressToken: 'p' }), modern(hold({ progressToken: 'p' }))]) {
      const { events } = await streamOf(body);
      await eventually(() => events.length >= 3);
      const [first, second, third] = events.map(({ data }) => JSON.parse(data).params);
      assert.ok(first.progressToken === 'p' && first.progress < second.progress && second.progress < third.progress);
    }
    assert.deepEqual(
      plain.flatMap(({ events }) => events),
      [],
    );

    const takesOnlyJson = await post(server.url, toolCall('flood', { key: 'f', megabytes: 0, thenWaitMs: 300 }));
    assert.equal(textOf(takesOnlyJson.json), 'ok');
  });
}
