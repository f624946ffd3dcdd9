// How an instance reaches those on other machines, for what lives in their memory.
import type { Lifetime } from './lifetime.ts';

/** The topic of the mcp commands, and the folder of their sockets. */
export const COMMANDS_TOPIC = 'running';

export const instanceName = (): string => `${process.getBuiltinModule('node:os').hostname()}, process ${process.pid}`;

/** Gives JSON. `wanted` ends if the asker stops waiting. */
export type Answerer = (request: unknown, wanted: Lifetime) => Promise<unknown>;

export interface Peer {
  readonly host: string;
  /** Gives `undefined` if the peer dies, or `wanted` ends, before it has answered. A request is acted on at most once. */
  ask(request: unknown, wanted?: Lifetime): Promise<unknown>;
}

export interface Peers {
  /** Answers requests about a topic. `onReturn` is called if the others had taken this instance for dead. Returns how to stop. */
  listen(topic: string, answer: Answerer, onReturn?: () => void): () => void;
  /** The other instances that listen for the topic: first those on this machine, and then the oldest. */
  find(topic: string): Promise<Peer[]>;
  /** Asks all of them, and gives the first answer that is not `undefined`, without waiting for the rest. */
  askAny(topic: string, request: unknown, wanted?: Lifetime): Promise<unknown>;
}
