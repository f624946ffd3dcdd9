import type { Json } from '../client/json.ts';
import { argumentsOf, NOTHING_TYPED, type Typed, textAt } from '../forms/arguments.ts';
import type { Field } from '../forms/fields.ts';
import { refuse } from './runs.ts';
import { state } from './state.ts';

export const typedIn = (form: string): Typed => state.typed.value.get(form) ?? NOTHING_TYPED;

export function setTyped(form: string, changes: Partial<Typed>): void {
  state.typed.value = new Map(state.typed.value).set(form, { ...typedIn(form), isUnsent: true, ...changes });
}

export function setText(form: string, path: string, text: string): void {
  const { texts, exact: { [path]: _replaced, ...exact } = {} } = typedIn(form);
  setTyped(form, { texts: { ...texts, [path]: text }, exact, json: undefined });
}

/** What ties a `TextField` to one text of a form. */
export function bound(form: string, name: string): { name: string; value: string; onText(text: string): void } {
  return { name, value: textAt(typedIn(form), name), onText: (text) => setText(form, name, text) };
}

export function fillForm(form: string, typed: Typed): void {
  state.typed.value = new Map(state.typed.value).set(form, typed);
}

export const clearForm = (form: string): void => fillForm(form, NOTHING_TYPED);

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
  const args = readOrRefuse(form, () => argumentsOf(fields, typedIn(form)));
  if (args) setTyped(form, { isUnsent: false });
  return args;
}
