import type { Scene } from '../scene.ts';

/** One kind of work that a kill may interrupt, and the record of what the server has acknowledged of it. */
export interface Ledger {
  /** How many `work` at once. */
  writers: number;
  /** Does one piece. It may be cut off at any point. */
  work(scene: Scene): Promise<void>;
  /** Checks a new server against the record. What is slow to check is checked once when new, and again at the last. */
  verify(scene: Scene, isLast: boolean): Promise<void>;
  /** Checks what must hold while no server runs. */
  afterKill?(): Promise<void>;
  summary(): string;
}
