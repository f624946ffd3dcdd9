// The `instructions` of a handshake, which hosts put before their model.
import type { Caller } from '../core/caller.ts';
import type { Registry } from '../core/registry.ts';
import type { ResourceProvider } from '../core/resources.ts';

/** In characters. Claude Code cuts what is a little longer, and so would drop the last servers' instructions whole. */
const BUDGET = 4000;
/** With more servers, each would have room for little more than its heading. */
const MAX_SERVERS = 20;
const GAP = '\n\n';
const CUT = '\n[The rest is left out.]';

/** Advice is given only to a caller who may call its tool. All of it fits in the 250 characters that Codex keeps. */
const ADVICE: readonly [tool: string, advice: string][] = [
  ['bin__search_tools', 'finds any tool, listed or not.'],
  [
    'bin__js_execute',
    'runs JavaScript in which `await tools.NAME(args)` calls a tool: chain calls and filter large results there.',
  ],
  ['bin__run_wait', 'gets the result of a long script begun with background: true.'],
];

/** The greatest length for one text at which all fit in the room. What a short text leaves goes to the longer ones. */
function fairShare(texts: string[], room: number): number {
  const lengths = texts.map(({ length }) => length).sort((one, other) => one - other);
  let left = room;
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return Infinity;
}

/** Ends after a whole word if there is one near the end, and never within a character. */
function cutTo(length: number, text: string): string {
  return text.length <= length ? text : text.slice(0, length - CUT.length).replace(/\s\S{0,30}$|\p{Cs}$/u, '') + CUT;
}

export function instructionsFor(caller: Caller, registry: Registry, provider?: ResourceProvider): string | undefined {
  const mayCall = (name: string): boolean => {
    const tool = registry.find(name);
    return tool !== undefined && caller.mayCall(tool);
  };
  const advice = ADVICE.filter(([name]) => mayCall(name));
  const own = advice.map((words) => words.join(' ')).join(' ');
  const servers = provider?.instructions(caller) ?? [];
  const leftOut = servers.splice(MAX_SERVERS).length;
  const note = leftOut > 0 ? `[The instructions of ${leftOut} more servers are left out.]` : '';
  const share = fairShare(servers, BUDGET - own.length - note.length - GAP.length * (servers.length + 1));
  return [own, ...servers.map((text) => cutTo(share, text)), note].filter(Boolean).join(GAP) || undefined;
}
