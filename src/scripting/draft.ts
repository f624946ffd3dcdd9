// The `draft` argument of the script tools, with which the console's editor tries a script that may become a saved tool.
import { isObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { propertiesOf } from '../core/schema.ts';
import type { Language, Program } from './engine/job.ts';
import { LANGUAGES } from './languages.ts';
import { asSourced, withoutFence } from './source-text.ts';

const SHAPE = '"draft" must be {schema?, arguments?, json_arguments?}, where the first two are objects.';

/** With a schema, the script runs as a saved tool's would, though the arguments are not checked against it. */
export function programOfDraft(language: Language, script: string, draft: unknown): Program {
  if (!isObject(draft)) throw new UserError(SHAPE);
  const { schema, arguments: args = {}, json_arguments } = draft;
  if (schema === undefined) return { script: withoutFence(asSourced(script)), isDraft: true };
  if (!isObject(schema) || !isObject(args)) throw new UserError(SHAPE);
  const variables = LANGUAGES[language].variablesOf(args, propertiesOf(schema), json_arguments === true);
  return { script: asSourced(script), variables, isDraft: true };
}
