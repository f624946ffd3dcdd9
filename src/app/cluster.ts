// What an instance that serves HTTP does besides, where it shares a database with others behind a proxy.
import type { Peers } from '../base/peers.ts';
import type { Owner } from '../core/caller.ts';
import { SessionClaims } from '../core/session-claims.ts';
import type { Dispatcher } from '../protocol/dispatcher.ts';
import { handOver } from '../protocol/handover.ts';
import { peersOf } from '../store/peers.ts';
import type { Store } from '../store/store.ts';

export function joinCluster(store: Store, dispatcher: Dispatcher, lifetime: Owner): SessionClaims {
  const peers = peersOf(store) as Peers;
  lifetime.onEnd(handOver(dispatcher, peers));
  return new SessionClaims(peers, lifetime);
}
