import { log } from '../../base/log.ts';
import type { Registry } from '../../core/registry.ts';
import type { Tool } from '../../core/tool.ts';
import type { Server } from '../server.ts';
import { appUrisOf, isVisibleTo } from './apps.ts';

/** The tools that a server's apps may call, under the server's own names. A server without apps has none. */
function toolsForApps({ tools }: Server): [string, Tool][] {
  const hasApps = [...tools.values()].some((tool) => tool.whyHidden || appUrisOf(tool).length > 0);
  return hasApps ? [...tools].filter(([, tool]) => isVisibleTo('app', tool)) : [];
}

/** Finds tools by their bare names, which an MCP App has written into its page. */
export class AppTools {
  #byBareName: Map<string, Tool[]> = new Map();
  /** The tools whose bare name is another's whole name. Each is logged once. */
  readonly #shadowed: Set<string> = new Set();

  find(name: string): Tool[] {
    return this.#byBareName.get(name) ?? [];
  }

  update(servers: Server[], registry: Registry): void {
    this.#byBareName = new Map();
    for (const [bare, tool] of servers.flatMap(toolsForApps)) {
      this.#byBareName.set(bare, [...this.find(bare), tool]);
      if ((registry.find(bare) ?? tool) === tool || this.#shadowed.has(tool.name)) continue;
      this.#shadowed.add(tool.name);
      log('warning', `an app that calls ${bare} reaches the tool of that name. It must call ${tool.name} for its own.`);
    }
  }
}
