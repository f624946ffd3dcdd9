import { expect } from '../../client.ts';
import type { Scene } from '../scene.ts';
import type { Ledger } from './ledger.ts';

const nameOf = (n: number): string => `user__soak__kills__n${n}`;

/** Saved tools in both languages, and servers. */
export class Records implements Ledger {
  readonly writers: number = 3;
  readonly #tools: number[] = [];
  readonly #removed: number[] = [];
  readonly #servers: number[] = [];
  #toolsChecked = 0;
  #serial = 0;

  async work({ call, below }: Scene): Promise<void> {
    const n = ++this.#serial;
    if (n % 10 === 0) {
      await expect(call('sbin__mcp_add', { id: `s${n}`, name: 'Unused', command: 'true', auto_start: false }), /added/);
      this.#servers.push(n);
      return;
    }
    const [language, comment] = n % 4 < 2 ? ['tcl', '#'] : ['js', '//'];
    const script = `${comment} ${'x'.repeat(below(20_000))}\nreturn ${n}`;
    const tool = { user: 'soak', package: 'kills', name: `n${n}`, description: '', language, script };
    await expect(call('sbin__tcl_tool_add', tool), /added/);
    if (n % 2 === 0) await expect(call('sbin__tcl_tool_remove', { path: nameOf(n) }), /removed/);
    (n % 2 === 0 ? this.#removed : this.#tools).push(n);
  }

  async verify({ call }: Scene, isLast: boolean): Promise<void> {
    await expect(call('sbin__tcl_tool_reload', {}), /^Reloaded \d+ tools from persistent storage$/);
    for (const n of this.#tools.slice(isLast ? 0 : this.#toolsChecked)) await expect(call(nameOf(n), {}), String(n));
    this.#toolsChecked = this.#tools.length;
    const listed = new Set(
      `${(await call('bin__tcl_tool_list', {})).text} ${(await call('bin__mcp_list', {})).text}`.split(/\s/),
    );
    const kept = [...this.#tools.map(nameOf), ...this.#servers.map((n) => `s${n}`)];
    const lost = kept.find((name) => !listed.has(name)) ?? this.#removed.map(nameOf).find((name) => listed.has(name));
    if (lost) throw new Error(`A change to ${lost} was lost.`);
  }

  summary(): string {
    const changes = this.#tools.length + 2 * this.#removed.length + this.#servers.length;
    return `none of ${changes} acknowledged changes to tools and servers was lost, and no file was damaged`;
  }
}
