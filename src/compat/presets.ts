// The commands that Pinion replaces are Pinion under other names.
import { VERSION } from '../base/product.ts';
import type { SettingName } from '../config/options.ts';
import type { ServerOptions } from '../protocol/methods.ts';

export interface Preset extends ServerOptions {
  /** The program that it stands in for. */
  replaces?: 'tcl-mcp-server' | 'tree-climber-mcp';
  /** Settings that the name implies. Only a flag beats them. */
  implied: Partial<Record<SettingName, string>>;
  /** Settings that anything beats. */
  defaults: Partial<Record<SettingName, string>>;
  /** The Tcl session of calls that name none. */
  sharedSession?: string;
}

export const PINION: Preset = { serverInfo: { name: 'pinion', version: VERSION }, implied: {}, defaults: {} };

function tclMcpServer(implied: Preset['implied']): Preset {
  return {
    replaces: 'tcl-mcp-server',
    serverInfo: { name: 'tcl-mcp-server', version: '1.0.0' },
    failuresAreErrors: true,
    implied,
    defaults: { listTools: 'all' },
    sharedSession: 'default',
  };
}

export const PRESETS: Record<string, Preset> = {
  'tcl-mcp-server': tclMcpServer({}),
  'tcl-mcp-server-admin': tclMcpServer({ privileged: 'true' }),
  'tcl-mcp-server-molt': tclMcpServer({ runtime: 'wasm' }),
  'tcl-mcp-server-admin-molt': tclMcpServer({ privileged: 'true', runtime: 'wasm' }),
  'tcl-mcp-server-ctcl': tclMcpServer({ runtime: 'tcl' }),
  'tcl-mcp-server-admin-ctcl': tclMcpServer({ privileged: 'true', runtime: 'tcl' }),
  'tree-climber-mcp': {
    replaces: 'tree-climber-mcp',
    serverInfo: { name: 'tree-climber', version: '0.1.0' },
    implied: { shell: 'true' },
    defaults: { shellProgram: 'xonsh', shellNetwork: 'true' },
  },
};
