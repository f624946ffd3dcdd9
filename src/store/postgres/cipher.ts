// How a text is stored under a key. Every later release must read it.
import { createCipheriv, createDecipheriv, createHmac, randomBytes, scrypt } from 'node:crypto';
import { promisify } from 'node:util';

/** No JSON text begins like this. The rest is the base64 of a salt, a nonce, a tag and the AES-256-GCM ciphertext. */
export const SEALED = 'v1:';
const [NONCE_AT, TAG_AT, TEXT_AT] = [12, 24, 40];

/** Encrypts texts if it has a key. `place` is where a text is kept, and it opens nowhere else. */
export class Cipher {
  /** Tells whether two keys are the same, and no more. */
  readonly check: string | null;
  /** Each database has its own. */
  readonly salt: string;
  readonly #key: Buffer | undefined;

  static async of(secret: string, salt: string): Promise<Cipher> {
    const key = secret ? await promisify<string, string, number, Buffer>(scrypt)(secret, salt, 32) : undefined;
    return new Cipher(key, salt);
  }

  private constructor(key: Buffer | undefined, salt: string) {
    this.salt = salt;
    this.#key = key;
    this.check = key ? this.#derive(Buffer.from('check')).toString('hex') : null;
  }

  seal(text: string, place: string): string {
    if (this.#key === undefined) return text;
    const random = randomBytes(TAG_AT);
    const cipher = createCipheriv('aes-256-gcm', ...this.#keyAndNonce(random)).setAAD(Buffer.from(place));
    const parts = [cipher.update(text), cipher.final()];
    return SEALED + Buffer.concat([random, cipher.getAuthTag(), ...parts]).toString('base64');
  }

  open(stored: string, place: string): string {
    if (!stored.startsWith(SEALED)) return stored;
    try {
      const bytes = Buffer.from(stored.slice(SEALED.length), 'base64');
      const decipher = createDecipheriv('aes-256-gcm', ...this.#keyAndNonce(bytes), {
        authTagLength: TEXT_AT - TAG_AT,
      });
      decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(TAG_AT, TEXT_AT));
      return Buffer.concat([decipher.update(bytes.subarray(TEXT_AT)), decipher.final()]).toString();
    } catch {
      throw new Error('it cannot be decrypted');
    }
  }

  /** Each text has a key of its own, since one key is safe with only 2^32 random nonces. */
  #keyAndNonce(random: Buffer): [Buffer, Buffer] {
    return [this.#derive(random.subarray(0, NONCE_AT)), random.subarray(NONCE_AT, TAG_AT)];
  }

  #derive(salt: Buffer): Buffer {
    return createHmac('sha256', this.#key as Buffer)
      .update(salt)
      .digest();
  }
}
