// The parts of the mixed load that take several steps.
import { expect, overHttp, type Reply } from '../client.ts';
import type { Tokens } from '../oauth.ts';
import type { Approver } from './approver.ts';
import { js, parked } from './requests.ts';
import { impatient, PERSON, type Scene } from './scene.ts';

const CROWD = 50;

type Story = (scene: Scene, approver: Approver) => Promise<void>;

/** They wait long enough for faults to happen meanwhile. */
async function parkCrowd({ call, below, next }: Scene): Promise<void> {
  const numbers = Array.from({ length: CROWD }, next);
  await Promise.all(numbers.map((n) => expect(call(...parked(n, 200 + below(1300))), String(n))));
}

async function ask(
  { call, next, below }: Scene,
  approver: Approver,
  signal?: AbortSignal,
): Promise<{ name: string; reply: Promise<Reply>; id: string }> {
  const name = String(next());
  const reply = approver.request(call, name, below(3), signal);
  return { name, reply, id: await approver.awaitQuestion(name, reply) };
}

const approve: Story = async (scene, approver) => {
  const { name, reply, id } = await ask(scene, approver);
  await approver.answer(id, 'approve');
  await expect(reply, new RegExp(`/${name}\\b`));
  approver.collect(name);
};

const deny: Story = async (scene, approver) => {
  const { reply, id } = await ask(scene, approver);
  await approver.answer(id, 'deny');
  await expect(reply, /denied by the person/);
  await approver.expectTooLate(id);
};

const abandon: Story = async (scene, approver) => {
  const caller = new AbortController();
  const { name, id } = await ask({ ...scene, call: overHttp(scene.port, undefined, true) }, approver, caller.signal);
  caller.abort();
  await approver.awaitWithdrawal(name);
  await approver.expectTooLate(id);
};

const letExpire: Story = ({ call, next, below }, approver) =>
  expect(approver.request(call, `${next()}.expiring`, below(3)), /nobody answered in time/);

/** Signs in, and refreshes twice. Its session must be new, and outlive each refresh. Gives the first and last tokens. */
async function connect({ oauth, port }: Scene): Promise<[Tokens, Tokens]> {
  const first = await oauth.signIn(PERSON);
  let tokens = first;
  for (let uses = 1; ; uses++) {
    const count = js('return globalThis.uses = (globalThis.uses ?? 0) + 1', { session: 'own' });
    await expect(impatient(port, tokens.access_token)(...count), String(uses));
    if (uses === 3) return [first, tokens];
    tokens = await oauth.refresh(tokens);
  }
}

/** The client leaves a session and a waiting call behind, and both must end with it. */
const revoke: Story = async (scene, approver) => {
  const [, tokens] = await connect(scene);
  const call = impatient(scene.port, tokens.access_token);
  const { name, reply, id } = await ask({ ...scene, call }, approver);
  await scene.oauth.revoke(scene.below(2) ? tokens.access_token : tokens.refresh_token);
  await expect(reply, /cancelled/);
  await approver.awaitWithdrawal(name);
  await approver.expectTooLate(id);
  await scene.oauth.expectRevoked(tokens);
};

const reuseRefreshToken: Story = async (scene) => {
  const [spent, tokens] = await connect(scene);
  const { body } = await scene.oauth.tryToRefresh(spent);
  if (!body.includes('used before')) throw new Error(`A spent refresh token got: ${body}`);
  await scene.oauth.expectRevoked(tokens);
};

/** The stories of each kind are told in turn, beside those of the others. */
export const STORIES: Record<string, Story[]> = {
  'crowds of parked scripts': [parkCrowd],
  'answered or abandoned approvals': [approve, deny, abandon],
  'expired approvals': [letExpire],
  'OAuth connections': [revoke, reuseRefreshToken],
};
