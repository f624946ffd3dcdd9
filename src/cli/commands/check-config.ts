import { existsSync } from 'node:fs';
import { startProblem } from '../../gateway/hosts/start-problem.ts';
import { type Invocation, print, withApp } from '../command.ts';

/** `pinion check` alone. A mistake in the file throws on the way here, as it would at a start. No server is started. */
export async function checkConfig(invocation: Invocation): Promise<number> {
  const { configFile } = invocation.settings;
  if (!existsSync(configFile)) {
    await print(`pinion: There is no config file ${configFile}. Name one with --config.`, process.stderr);
    return 1;
  }
  const lines = await withApp(invocation, async ({ gateway }) => {
    const declared = gateway.children.map(({ config }) => config).filter(({ id }) => gateway.sourceOf(id));
    const warnings = declared.flatMap((config) => {
      const problem = startProblem(config);
      return problem ? [`The server ${config.id} may not start: ${problem}.`] : [];
    });
    return [`${configFile} is valid, with ${declared.length} servers.`, ...warnings];
  });
  await print(lines.join('\n'));
  return 0;
}
