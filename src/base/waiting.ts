const POLL_MS = 5;

/** A value that is there at once whenever it can be. A promise costs more than a quick call does. */
export type MaybePromise<Value> = Value | Promise<Value>;

/** Like `then`, but synchronous for a value that is already there. */
export function andThen<Value, Next>(
  value: MaybePromise<Value>,
  next: (value: Value) => MaybePromise<Next>,
): MaybePromise<Next> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Like `then` with both its functions, for work that may finish or throw at once. */
export function attempt<Value, Next>(
  work: () => MaybePromise<Value>,
  onValue: (value: Value) => MaybePromise<Next>,
  onError: (error: unknown) => Next,
): MaybePromise<Next> {
  let value: MaybePromise<Value>;
  try {
    value = work();
  } catch (error) {
    return onError(error);
  }
  return value instanceof Promise ? value.then(onValue, onError) : onValue(value);
}

/** The promise's value, or the fallback if that takes too long. It leaves no timer to keep the process alive. */
export function withTimeout<Value, Fallback>(
  promise: Promise<Value>,
  ms: number,
  fallback: Fallback,
): Promise<Value | Fallback> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms, fallback);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Resolves once the condition holds, or after the limit. */
export async function waitUntil(condition: () => boolean, limitMs: number): Promise<void> {
  const deadline = performance.now() + limitMs;
  while (!condition() && performance.now() < deadline) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
