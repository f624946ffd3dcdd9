// The fixed limits of sign-in to remotes: at each limit, and past it. No test waits for a real clock.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { SignInNeeded } from '../../src/client/link.ts';
import { OwnLists } from '../../src/gateway/relay/own-lists.ts';
import { askCaller } from '../../src/sign-in/ask-caller.ts';
import { readChallenge } from '../../src/sign-in/oauth/challenge.ts';
import { followLink, hasFlow, hasLink, makeLink } from '../../src/sign-in/oauth/linked-login.ts';
import { LoopbackLogin } from '../../src/sign-in/oauth/loopback.ts';
import { clientAuthentication } from '../../src/sign-in/oauth/oauth-client.ts';
import { answerOf, getDocument } from '../../src/sign-in/oauth/requests.ts';
import { SignIns } from '../../src/sign-in/sign-ins.ts';
import { withFileLock } from '../../src/store/file-lock.ts';
import { FolderStore } from '../../src/store/folder/store.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { listen } from '../support/remote.ts';
import { mockIssuer, protectedRemote } from '../support/sign-in.ts';

const MINUTE = 60_000;
const ORIGIN = 'http://127.0.0.1:1';

async function setUp(t) {
  const issuer = await mockIssuer(t);
  const config = { format: 2, id: 'r', name: 'R', url: (await protectedRemote(t, issuer)).url, scope: 'credential' };
  const callers = { origin: ORIGIN, credentialOf: (id) => id, hasEnded: () => false };
  const signIns = new SignIns(new FolderStore(scratch()), async () => callers);
  return { issuer, config, signIns, signIn: await signIns.ofCaller(config, 'ann') };
}

/** Gives a function that fetches a path as OAuth's metadata is fetched. */
async function documents(t, serve) {
  const url = new URL(`http://${await listen(t, createServer(serve))}`);
  return (path) => getDocument({ id: 'r', url, headers: {}, oauth: {} }, new URL(path, url).href);
}

/** Keeps each timer of this length from running, and gives their callbacks. */
function holdTimers(t, ms) {
  const held = [];
  const real = setTimeout;
  t.mock.method(globalThis, 'setTimeout', (callback, delay, ...rest) => {
    if (delay !== ms) return real(callback, delay, ...rest);
    held.push(callback);
    return real(() => {}, 0);
  });
  return held;
}

test('a link holds for 10 minutes, and its browser then has 10 more', async (t) => {
  const { signIn } = await setUp(t);
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() });
  const secret = await makeLink(signIn, ORIGIN);
  const linked = signIn.file.read();
  t.mock.timers.tick(10 * MINUTE - 1);
  await followLink(signIn, secret, { uri: `${ORIGIN}/back`, ownDocument: undefined }, '');
  t.mock.timers.tick(1);
  assert.equal(hasLink(linked, secret), false);
  const begun = signIn.file.read();
  t.mock.timers.tick(10 * MINUTE - 2);
  assert.equal(hasFlow(begun, begun.flow.state), true);
  t.mock.timers.tick(1);
  assert.equal(hasFlow(begun, begun.flow.state), false);
});

test('mcp login waits 10 minutes for the browser', async (t) => {
  const { signIn } = await setUp(t);
  const held = holdTimers(t, 10 * MINUTE);
  const login = await new LoopbackLogin(signIn).begin(undefined);
  t.after(() => login.close());
  held[0]();
  await assert.rejects(login.done, /no browser came back within 10 minutes/);
  assert.ok(login.isOver);
});

test('a call waits 50 s for its caller to sign in, and then gives the link', async (t) => {
  const { signIns, config } = await setUp(t);
  let now = 0;
  const clock = t.mock.method(performance, 'now', () => now);
  const asked = [];
  const ask = async (question) => {
    asked.push(question);
    clock.mock.resetCalls();
    return { signIn: { action: 'accept' } };
  };
  const client = { capabilities: { elicitation: { url: {} } }, ask };
  const context = { caller: { id: 'ann' }, client, signal: new AbortController().signal };
  let failure;
  const refusal = new SignInNeeded('HTTP 401', 401, []);
  const done = askCaller(signIns, config, context, { refusal, mayWait: true }).catch((error) => {
    failure = error;
  });
  await eventually(() => asked.length > 0);
  now = 49_999;
  clock.mock.resetCalls();
  await eventually(() => clock.mock.callCount() > 1 || failure);
  assert.equal(failure, undefined);
  now = 50_000;
  await done;
  assert.ok(failure.message.includes(`Open ${asked[0].signIn.params.url} `));
});

test("a list waits 8 s for a caller's own resources", async (t) => {
  const held = holdTimers(t, 8000);
  const fetched = new OwnLists(() => new Promise(() => {})).fetch([{}], { id: 'ann' });
  held[0]();
  await fetched;
});

test('a request for OAuth gets 20 s, 1 MB and 3 redirects', async (t) => {
  const deadline = new AbortController();
  const timeout = t.mock.method(AbortSignal, 'timeout', () => deadline.signal);
  const get = await documents(t, ({ url }, response) => {
    const [, kind, count] = url.split('/');
    if (kind === 'silent') deadline.abort();
    else if (kind === 'hops' && count > 0) response.writeHead(302, { Location: `/hops/${count - 1}` }).end();
    else response.end('x'.repeat(count));
  });
  assert.equal((await (await get(`/bytes/${2 ** 20}`)).text()).length, 2 ** 20);
  await assert.rejects(get(`/bytes/${2 ** 20 + 1}`), /1 MB/);
  assert.deepEqual([(await get('/hops/3')).status, (await get('/hops/4')).status], [200, 302]);
  await assert.rejects(get('/silent'), /no answer within 20 s/);
  assert.deepEqual(timeout.mock.calls[0].arguments, [20_000]);
});

test('a remote may name 200 scopes of 256 characters', () => {
  const scopesIn = (scopes) => readChallenge(`Bearer scope="${scopes.join(' ')}"`).scopes;
  const many = Array.from({ length: 201 }, (_, n) => `s${n}`);
  assert.deepEqual(scopesIn(many), many.slice(0, 200));
  assert.deepEqual(scopesIn(['a'.repeat(256), 'b'.repeat(257)]), ['a'.repeat(256)]);
});

test('an authorization server may say 300 characters in an error', async () => {
  const refusal = Response.json({ error: 'x'.repeat(301) }, { status: 400 });
  await assert.rejects(answerOf(refusal, 'to give a token', []), /\(x{300}\)$/);
});

test("a client's key file may have 1 MB", async () => {
  const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  const authenticate = (bytes) => {
    const private_key_file = join(writeTree({ key: key.padEnd(bytes, '\n') }), 'key');
    return clientAuthentication({ oauth: { private_key_file } }, { client: { client_id: 'me' } });
  };
  assert.equal(typeof (await authenticate(2 ** 20))[0], 'function');
  await assert.rejects(authenticate(2 ** 20 + 1), /private key cannot be used \(.*1 MB/);
});

test("an instance waits 90 s for another's refresh", async (t) => {
  const { signIn } = await setUp(t);
  await withFileLock(signIn.file.path.replace(/json$/, 'lock'), MINUTE, async () => {
    const held = holdTimers(t, 90_000);
    const waiting = signIn.update(async () => ({}));
    await eventually(() => held.length > 0);
    held[0]();
    await assert.rejects(waiting, /could not be locked within 90 s/);
  });
});

test('after a new token is refused, no other is fetched for 30 s', async (t) => {
  const { signIn, issuer } = await setUp(t);
  const login = await new LoopbackLogin(signIn).begin(undefined);
  await fetch(login.address);
  await login.done;
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  const token = signIn.login.access_token;
  signIn.refusedWhileNew(token);
  for (const [time, refreshes] of [
    [29_999, 0],
    [30_000, 1],
  ]) {
    now = time;
    await signIn.renew(token);
    assert.equal(issuer.refreshes(), refreshes);
  }
});
