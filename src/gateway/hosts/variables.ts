// Rewrites the hosts' own variables, such as ${workspaceFolder}, as text or as Pinion's ${VAR} references.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the references of those programs.
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { readTextFile } from '../../store/text-file.ts';
import { expandReferences } from '../secrets.ts';
import type { Dialect } from './dialects.ts';
import { fieldOf } from './fields.ts';

const MAX_FILE_BYTES = 2 ** 20;
const VARIABLE = /\$\{([^}]*)\}|\$([A-Za-z_]\w*)/g;
const OWN_REFERENCE = /^(env:)?[A-Za-z_]\w*(:-.*)?$/s;
const TILDE = /^~(?=\/|$)/;

/** Where an entry was found. */
export interface Origin {
  dialect: Dialect;
  /** The project or plugin, from which relative paths start. */
  workspace: string;
  /** VS Code's `inputs`. */
  inputs?: unknown;
}

export class Variables {
  readonly #origin: Origin;
  readonly #note: (text: string) => void;

  /** `note` gets the rest of a sentence that begins with the server's name. */
  constructor(origin: Origin, note: (text: string) => void) {
    this.#origin = origin;
    this.#note = note;
  }

  /** For the value of a variable or a header. */
  inValue(text: string): string {
    return this.#origin.dialect.references === undefined ? text : this.#rewrite(text);
  }

  /** For an argument or a URL. */
  inWord(text: string): string {
    return this.#origin.dialect.references === 'everywhere' ? this.#rewrite(text) : text;
  }

  inPath(text: string): string {
    const home = this.#origin.dialect.references === 'everywhere' ? '${HOME}' : homedir();
    return this.inWord(text).replace(TILDE, () => home);
  }

  /** Reads a file that the entry names. */
  readFile(written: string): string {
    const path = resolve(this.#origin.workspace, expandReferences(this.inPath(written)));
    try {
      return readTextFile(path, MAX_FILE_BYTES);
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      throw new Error(`it needs the file ${path}, which cannot be read (${code ?? message})`);
    }
  }

  #rewrite(text: string): string {
    return text.replace(VARIABLE, (whole: string, braced: string | undefined, bare: string | undefined) => {
      if (braced !== undefined) return this.#valueOf(braced) ?? whole;
      if (this.#origin.dialect.hasBareReferences) return `\${${bare}}`;
      // The value is not shown, since it may be a password.
      if (whole === text) this.#note('has a value like $NAME, which stays as it is. A reference is written ${NAME}.');
      return whole;
    });
  }

  #valueOf(name: string): string | undefined {
    const { workspace } = this.#origin;
    if (/^(workspace(Folder|Root|Path)|extensionPath|CLAUDE_PLUGIN_ROOT)$/.test(name)) return workspace;
    if (name === 'workspaceFolderBasename') return basename(workspace);
    if (name === 'userHome') return '${HOME}';
    if (name === 'pathSeparator' || name === '/') return '/';
    if (name.startsWith('input:')) return this.#input(name.slice('input:'.length));
    if (name.startsWith('file:')) return this.readFile(name.slice('file:'.length)).trim();
    const kind = /^[a-z_]+[:.]/i.exec(name)?.[0] ?? '';
    if (!OWN_REFERENCE.test(name)) this.#note(`has \${${kind}…}, which Pinion cannot fill in. It stays as it is.`);
    return undefined;
  }

  /** Pinion has nobody to ask, so an input becomes a variable. */
  #input(id: string): string {
    const { inputs, ...withoutInputs } = this.#origin;
    const variable = `INPUT_${id.toUpperCase().replace(/\W/g, '_')}`;
    const input = [inputs].flat().find((each) => fieldOf(each, 'id') === id);
    const written = fieldOf(input, 'default');
    if (written === undefined) {
      this.#note(`asks for an input. Set it for Pinion as the variable ${variable}.`);
      return `\${${variable}}`;
    }
    const fallback = new Variables(withoutInputs, this.#note).inWord(String(written));
    // A reference ends at its first closing brace, so it cannot hold this default.
    if (fallback.includes('}')) {
      this.#note(`takes the default of the input ${id}.`);
      return fallback;
    }
    this.#note(`takes the default of the input ${id}, unless Pinion has the variable ${variable}.`);
    return `\${${variable}:-${fallback}}`;
  }
}
