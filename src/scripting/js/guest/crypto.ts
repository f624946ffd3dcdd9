// Of WebCrypto: randomness, hashes and HMAC.
import type { Crypto, HmacKey, SubtleCrypto } from '../globals.d.ts';
import { bytesOf, fromBase64, toBase64 } from './bytes.ts';
import { define, useService, useTextService } from './host.ts';

type Named = string | { name: string };

const MAX_RANDOM_BYTES = 65_536;

/** In base64. */
const secrets: WeakMap<HmacKey, string> = new WeakMap();

const nameOf = (given: Named): string => String(typeof given === 'object' ? given.name : given).toUpperCase();

function getRandomValues<View extends ArrayBufferView>(array: View): View {
  const bytes = bytesOf(array);
  if (array.constructor.name.startsWith('Float'))
    throw new TypeError('Give an array of integers, such as Uint32Array.');
  if (bytes.length > MAX_RANDOM_BYTES) throw new RangeError(`Ask for at most ${MAX_RANDOM_BYTES} bytes at once.`);
  bytes.set(fromBase64(useService('randomBytes', bytes.length)));
  return array;
}

function requireHmac(algorithm: Named): void {
  if (nameOf(algorithm) === 'HMAC') return;
  throw new DOMException(`There is only HMAC here, and no ${nameOf(algorithm)}.`, 'NotSupportedError');
}

/** In base64. */
function hmac(algorithm: Named, key: HmacKey, data: unknown, usage: string): string {
  requireHmac(algorithm);
  const secret = secrets.get(key);
  if (secret === undefined) throw new TypeError('Give a key from await crypto.subtle.importKey(…).');
  if (!key.usages.includes(usage)) throw new DOMException(`The key's usages lack "${usage}".`, 'InvalidAccessError');
  return useTextService('hmac', key.algorithm.hash.name, toBase64(bytesOf(data)), secret);
}

const bufferOf = (base64: string): ArrayBuffer => fromBase64(base64).buffer as ArrayBuffer;

const subtle: SubtleCrypto = {
  digest: async (algorithm, data) => bufferOf(useTextService('digest', nameOf(algorithm), toBase64(bytesOf(data)))),
  async importKey(format, keyData, algorithm, extractable, usages) {
    requireHmac(algorithm);
    if (format !== 'raw') throw new DOMException('A key\'s format must be "raw".', 'NotSupportedError');
    if (algorithm.hash === undefined)
      throw new TypeError("Name the key's hash, as in {name: 'HMAC', hash: 'SHA-256'}.");
    const bytes = bytesOf(keyData);
    // An unset secret must not sign anything.
    if (bytes.length === 0) throw new DOMException('The key is empty.', 'DataError');
    const details = { name: 'HMAC', hash: { name: nameOf(algorithm.hash) }, length: 8 * bytes.length };
    const key = { type: 'secret', extractable, algorithm: details, usages: [...usages] };
    secrets.set(key, toBase64(bytes));
    return key;
  },
  sign: async (algorithm, key, data) => bufferOf(hmac(algorithm, key, data, 'sign')),
  verify: async (algorithm, key, signature, data) =>
    hmac(algorithm, key, data, 'verify') === toBase64(bytesOf(signature)),
};

const crypto: Crypto = { getRandomValues, randomUUID: () => useService('randomUuid'), subtle };
define(globalThis, { crypto });
