// A name that no published tool has: which servers may yet have it, and why none does.
import type { CallContext } from '../../core/context.ts';
import type { PendingTool, Purpose } from '../../core/tool-source.ts';
import { mayStart } from '../access.ts';
import type { State } from '../backend.ts';
import { claims, couldHave, namesLike, possibleNames } from '../catalog/names.ts';
import { askAboutName, mayHaveMore } from '../catalog/rechecks.ts';
import { explain } from '../failure.ts';
import type { Server } from '../server.ts';

const UNREACHED: readonly State[] = ['waiting', 'needs_sign_in', 'disconnected', 'failed'];

export function wouldOffer({ config, lastCatalog }: Server, name: string): boolean {
  return (
    claims(config, name) || (lastCatalog?.tools ?? []).some((tool) => possibleNames(config, tool.name).includes(name))
  );
}

export function withholds({ config, catalogKeeper }: Server, name: string): boolean {
  return catalogKeeper.comparison?.withheldNames.some((own) => possibleNames(config, own).includes(name)) ?? false;
}

export function whyNotOffered(servers: Server[], name: string): string | undefined {
  const pin = servers.find((server) => withholds(server, name))?.catalogKeeper.pin;
  if (pin) return `It differs from its server's pin, and is withheld. ${pin.howToAccept}`;
  const claimants = servers.filter(({ config }) => claims(config, name));
  const cold = claimants.find(({ catalog }) => !catalog);
  if (cold) {
    const { config, status } = cold;
    return status.signInRefusal
      ? `The tools of the server ${config.id} are not known: ${explain(config, status.signInRefusal)}`
      : `The server ${config.id} has never run, so its tools are not known. A call starts it.`;
  }
  const id = claimants.find(({ status }) => UNREACHED.includes(status.state))?.config.id;
  return id && `The server ${id} did not have it when it last ran, and cannot be asked now. See: pinion mcp info ${id}`;
}

export function pendingTool(
  enabled: Server[],
  name: string,
  purpose: Purpose,
  published: { has(name: string): boolean },
): PendingTool | undefined {
  const candidates = enabled.filter(({ config }) => couldHave(config, name));
  const cold = candidates.filter(({ catalog, config }) => !catalog && (purpose === 'call' || config.auto_start));
  const warm = candidates.filter((server) => mayHaveMore(server, claims(server.config, name)));
  if (cold.length + warm.length === 0) return undefined;
  const claimant = cold.find(({ config }) => claims(config, name));
  const load = async (context: CallContext): Promise<void> => {
    const isCalled = (server: Server): boolean => server === claimant && purpose === 'call';
    const asked = warm.filter((server) => mayStart(context.caller, server));
    const asking = Promise.all(asked.map((server) => askAboutName(server, claims(server.config, name))));
    const starts = await Promise.allSettled(
      cold.map((server) => server.backend.start(isCalled(server) ? context : undefined)),
    );
    await asking;
    const start = claimant && starts[cold.indexOf(claimant)];
    if (start?.status === 'rejected' && !published.has(name)) throw start.reason;
  };
  const namesByCandidate = [...cold, ...warm].map(({ config }) => namesLike(config, name));
  return { name, right: 'gateway', isClaimed: claimant !== undefined, namesByCandidate, load };
}
