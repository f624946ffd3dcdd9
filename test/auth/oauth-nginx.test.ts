import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { bearer, metricsOf } from '../support/http.ts';
import { tcl, textOf } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { startNginx } from '../support/nginx.ts';
import { authorization, formOf, REDIRECT } from '../support/oauth.ts';
import { eventually, writeTree } from '../support/processes.ts';
import { ownServer } from '../support/tcl.ts';
import { tokenRecord } from '../support/tokens.ts';

test(
  'clients sign in to two instances behind nginx, and keep sessions across refreshes',
  needsProgram('nginx'),
  async (t) => {
    const folder = writeTree({ 'tokens/kim.json': tokenRecord('kim', 'pinion_kim') });
    const args = [`--data-dir=${folder}`, '--public-url=https://mcp.example.com'];
    const instances = await Promise.all([0, 1].map(() => ownServer(t, { args })));
    const nginx = await startNginx(t, instances);
    const get = async (path) => json(await nginx(path, { method: 'GET' }));
    const submit = (path, fields) =>
      nginx(path, { body: formOf(fields), headers: { Origin: 'https://mcp.example.com' } });
    const call = ({ access_token }, message) =>
      nginx('/mcp', {
        headers: { 'Content-Type': 'application/json', ...bearer(access_token) },
        body: JSON.stringify(message),
      });
    const count = async (pair) => textOf(await json(await call(pair, tcl('incr n', { session: 'mine' }))));
    const next = async ({ client_id, refresh_token }) => ({
      client_id,
      ...(await json(await submit('/oauth/token', { grant_type: 'refresh_token', client_id, refresh_token }))),
    });

    // Requests without a token go to the instances by turns, so each step follows one that the other instance took.
    async function signIn() {
      const { client_id } = await json(
        await nginx('/oauth/register', { body: JSON.stringify({ redirect_uris: [REDIRECT] }) }),
      );
      const { path, fields } = authorization(client_id);
      const { location } = (await submit(path, { token: 'pinion_kim' })).resume().headers;
      const code = new URL(location).searchParams.get('code');
      return { client_id, ...(await json(await submit('/oauth/token', { ...fields, code }))) };
    }

    const { authorization_servers } = await eventually(() =>
      get('/.well-known/oauth-protected-resource/mcp').catch(() => {}),
    );
    assert.deepEqual(authorization_servers, [(await get('/.well-known/oauth-authorization-server')).issuer]);
    const hasServed = async (instance) =>
      (await metricsOf(instance, bearer('pinion_kim'))).includes('bin__tcl_execute');
    const pairs = [];
    await eventually(async () => {
      let pair = await signIn();
      for (const expected of ['1', '2', '3', '4', '5', '6']) {
        assert.equal(await count(pair), expected);
        pair = await next(pair);
      }
      pairs.push(pair);
      return (await hasServed(instances[0])) && hasServed(instances[1]);
    });

    const revoked = pairs.pop();
    assert.equal((await submit('/oauth/revoke', { token: revoked.access_token })).resume().statusCode, 200);
    await eventually(async () => (await call(revoked, tcl('list'))).resume().statusCode === 401);
    await instances[0].stop();
    for (const pair of pairs) assert.match(await count(await next(pair)), /^[17]$/);
  },
);
