import { setTimeout as sleep } from 'node:timers/promises';
import { type Call, expect, overHttp } from '../client.ts';
import { dataFolder, EVERY_RIGHT, onHttp } from '../setup.ts';
import { using } from '../subject.ts';
import { note, type Plan } from './findings.ts';
import { seededBelow } from './random.ts';

const nameOf = (n: number): string => `user__soak__kills__n${n}`;

/** Kills the server in the middle of adding and removing, and checks at each start all that it had acknowledged. */
export async function kills({ short, seed }: Plan): Promise<void> {
  const [args, below, rounds] = [onHttp(dataFolder(), ...EVERY_RIGHT), seededBelow(seed), short ? 8 : 200];
  const [tools, removed, servers] = [new Set<number>(), new Set<number>(), new Set<number>()];
  let serial = 0;

  const write = async (call: Call): Promise<void> => {
    const n = ++serial;
    if (n % 10 === 0) {
      await expect(call('sbin__mcp_add', { id: `s${n}`, name: 'Unused', command: 'true', auto_start: false }), /added/);
      servers.add(n);
      return;
    }
    const script = `# ${'x'.repeat(below(20_000))}\nreturn ${n}`;
    await expect(
      call('sbin__tcl_tool_add', { user: 'soak', package: 'kills', name: `n${n}`, description: '', script }),
      /added/,
    );
    if (n % 2 === 0) await expect(call('sbin__tcl_tool_remove', { path: nameOf(n) }), /removed/);
    (n % 2 === 0 ? removed : tools).add(n);
  };
  const verify = async (call: Call): Promise<void> => {
    await expect(call('sbin__tcl_tool_reload', {}), /^Reloaded \d+ tools from persistent storage$/);
    for (const n of tools) await expect(call(nameOf(n), {}), String(n));
    const listed = new Set(
      `${(await call('bin__tcl_tool_list', {})).text} ${(await call('bin__mcp_list', {})).text}`.split(/\s/),
    );
    if ([...removed].some((n) => listed.has(nameOf(n))) || [...servers].some((n) => !listed.has(`s${n}`)))
      throw new Error('A change was lost.');
  };

  for (let round = 0; round <= rounds; round++) {
    await using(args, async (subject) => {
      const call = overHttp(await subject.port());
      await verify(call);
      await write(call);
      const writer = async (): Promise<void> => {
        while (round < rounds) await write(call);
      };
      const writers = Promise.all(
        [0, 1, 2].map(() => writer().catch((error: NodeJS.ErrnoException) => error.code ?? Promise.reject(error))),
      );
      await Promise.race([writers, sleep(5 + below(40))]);
      await subject.stop();
      await writers;
    });
  }
  note(
    `${rounds} rounds of kill -9 during writes: none of ${tools.size + 2 * removed.size + servers.size} acknowledged changes was lost, and no file was damaged`,
  );
}
