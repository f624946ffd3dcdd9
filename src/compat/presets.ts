// The commands that Pinion replaces are Pinion under other names. Each one's code loads only under its name.
import type { App } from '../app/app.ts';
import { STANDARD_PROFILE } from '../app/profile.ts';
import type { Preset } from './preset.ts';
import { copyStderrIfAsked } from './tcl-mcp-server/debug-stderr.ts';
import type { ImpliedSettings } from './tcl-mcp-server/preset.ts';

function tclMcpServer(implied: ImpliedSettings): () => Promise<Preset> {
  return async (): Promise<Preset> => (await import('./tcl-mcp-server/preset.ts')).tclMcpServerPreset(implied);
}

export const PRESETS: Record<string, () => Promise<Preset>> = {
  'tcl-mcp-server': tclMcpServer({}),
  'tcl-mcp-server-admin': tclMcpServer({ privileged: 'true' }),
  'tcl-mcp-server-molt': tclMcpServer({ runtime: 'wasm' }),
  'tcl-mcp-server-admin-molt': tclMcpServer({ privileged: 'true', runtime: 'wasm' }),
  'tcl-mcp-server-ctcl': tclMcpServer({ runtime: 'tcl' }),
  'tcl-mcp-server-admin-ctcl': tclMcpServer({ privileged: 'true', runtime: 'tcl' }),
  'tree-climber-mcp': async (): Promise<Preset> => (await import('./tree-climber/preset.ts')).treeClimberPreset,
};

/** Under its own name, Pinion keeps one habit of tcl-mcp-server. */
export const PINION: Preset = {
  profile: STANDARD_PROFILE,
  prepare: async ({ gateway }: App): Promise<void> => copyStderrIfAsked(gateway),
};
