import type { Readable } from 'node:stream';

/** After this much work on a stream, other callers get a turn. */
const SLICE_MS = 3;
/** Noise gets a tenth of the main thread at most. */
const REST_PER_MS_OF_NOISE = 9;

/**
 * Reads a child's output without letting it hold the main thread. While the stream is paused, its pipe fills and the
 * child must wait. `read` returns true if the chunk held only noise, and no message.
 */
export function readPaced(stream: Readable | undefined, read: (chunk: Buffer) => boolean): void {
  let workMs = 0;
  let noiseMs = 0;
  stream?.on('data', (chunk: Buffer) => {
    const began = performance.now();
    const isNoise = read(chunk);
    const ms = performance.now() - began;
    workMs += ms;
    if (isNoise) noiseMs += ms;
    if (workMs < SLICE_MS) return;
    const restMs = Math.floor(noiseMs) * REST_PER_MS_OF_NOISE;
    workMs = 0;
    noiseMs = 0;
    stream.pause();
    if (restMs > 0) setTimeout(() => stream.resume(), restMs);
    else setImmediate(() => stream.resume());
  });
}
