import type { Json } from '../client/json.ts';
import { argumentsOf, NOTHING_TYPED, type Typed } from '../forms/arguments.ts';
import type { Field } from '../forms/fields.ts';
import { refuse } from './runs.ts';
import { state } from './state.ts';

export const typedIn = (form: string): Typed => state.typed.value.get(form) ?? NOTHING_TYPED;

export function setTyped(form: string, changes: Partial<Typed>): void {
  state.typed.value = new Map(state.typed.value).set(form, { ...typedIn(form), ...changes });
}

export function setText(form: string, path: string, text: string): void {
  setTyped(form, { texts: { ...typedIn(form).texts, [path]: text }, json: undefined });
}

export function clearForm(form: string): void {
  state.typed.value = new Map(state.typed.value).set(form, NOTHING_TYPED);
}

/** Gives what `read` does. If that throws, the reason is shown where the result would be. */
export function readOrRefuse(place: string, read: () => Json): Json | undefined {
  try {
    return read();
  } catch (error) {
    refuse(place, (error as Error).message);
    return undefined;
  }
}

/** For a form whose result has a place of the same name. */
export function readForm(form: string, fields: Field[]): Json | undefined {
  return readOrRefuse(form, () => argumentsOf(fields, typedIn(form)));
}
