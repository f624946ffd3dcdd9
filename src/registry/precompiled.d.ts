import type { ValidateFunction } from 'ajv';

/** The built-in tools' validators, by the JSON text of their schemas. scripts/validators.ts makes them. */
declare const precompiled: Record<string, ValidateFunction | undefined>;

export default precompiled;
