import { logBug } from './log.ts';

/** The listeners to one event. Any number may come and go cheaply, and one that throws does not stop the others. */
export class Listeners<Arguments extends unknown[] = []> {
  readonly #listeners: Set<(...args: Arguments) => void> = new Set();

  /** Returns a function that removes the listener. */
  add(listener: (...args: Arguments) => void): () => void {
    this.#listeners.add(listener);
    return (): void => {
      this.#listeners.delete(listener);
    };
  }

  emit(...args: Arguments): void {
    for (const listener of this.#listeners) {
      try {
        listener(...args);
      } catch (error) {
        logBug(error);
      }
    }
  }
}
