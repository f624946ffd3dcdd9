// The editor itself. It is large, so the build makes it a file of its own, which is fetched when the editor opens.
import {
  acceptCompletion,
  autocompletion,
  type CompletionContext,
  type CompletionResult,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { javascript } from '@codemirror/lang-javascript';
import { bracketMatching, indentOnInput, StreamLanguage, syntaxTree } from '@codemirror/language';
import { tcl } from '@codemirror/legacy-modes/mode/tcl';
import { EditorState, type Extension, Prec, StateEffect, StateField } from '@codemirror/state';
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  type ViewUpdate,
} from '@codemirror/view';
import type { ToolView } from '../../../views.ts';
import type { DraftLanguage } from '../../state/draft.ts';
import { type Change, endingOf, withChanges } from './line-endings.ts';
import { theme } from './theme.ts';

export interface EditorHost {
  tools(): ToolView[];
  onEdit(script: string): void;
}

export interface Editor {
  show(script: string, language: DraftLanguage): void;
  markError(line: number | undefined): void;
  destroy(): void;
}

const LANGUAGES: Record<DraftLanguage, Extension> = {
  js: javascript({ typescript: true }),
  tcl: StreamLanguage.define(tcl),
};

/** Where a tool's name may stand: after `tools.`, in the quotes of `tools[…]` or `mcp.call(…)`, and after the command `mcp::call`. */
const BEFORE_NAME =
  /(?:(\btools\.)|\btools\[['"]|\bmcp\.call\(['"]|(?<=(?:^|[\n[{;])\s*)mcp::call\s+(?:-\w+\s+)*)([\w-]*)$/;

const setErrorLine = StateEffect.define<number | undefined>();

/** The mark goes with the first edit, which may have mended the line. */
const errorLine = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, docChanged, newDoc }) {
    const effect = effects.find((each) => each.is(setErrorLine));
    if (effect === undefined) return docChanged ? Decoration.none : marks;
    if (!effect.value) return Decoration.none;
    const { from } = newDoc.line(Math.min(effect.value, newDoc.lines));
    return Decoration.set(Decoration.line({ class: 'cm-errorLine' }).range(from));
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** Whether the character after `at` is part of a comment, a string or a regular expression. */
function isInText(state: EditorState, at: number): boolean {
  return /comment|string|regexp/i.test(syntaxTree(state).resolveInner(at, 1).name);
}

function completeToolName({ state, pos }: CompletionContext, tools: ToolView[]): CompletionResult | null {
  const [whole = '', dot, typed] = BEFORE_NAME.exec(state.sliceDoc(Math.max(0, pos - 300), pos)) ?? [];
  if (typed === undefined || isInText(state, pos - whole.length)) return null;
  const options = tools.map(({ id, alias, description }) => {
    const label = alias ?? id;
    const inBrackets = (view: EditorView, _option: unknown, from: number, to: number): void => {
      const insert = `['${label}']`;
      view.dispatch({ changes: { from: from - 1, to, insert }, selection: { anchor: from - 1 + insert.length } });
    };
    return { label, detail: description.slice(0, 60), apply: dot && !/^[a-z_]\w*$/i.test(label) ? inBrackets : label };
  });
  return { from: pos - typed.length, options, validFor: /^[\w-]*$/ };
}

/** Left to itself, Chromium would keep the replaced text's colour in an inline style, which the page's policy refuses. */
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== 'insertText' || data === null || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: 'input.type', scrollIntoView: true });
    return true;
  },
});

/** The states of the latest scripts that have left the screen, with their history of changes, by their text. */
const leftStates: Map<string, EditorState> = new Map();
const MAX_LEFT_STATES = 10;

function leave(text: string, state: EditorState): void {
  leftStates.delete(text);
  leftStates.set(text, state);
  for (const old of [...leftStates.keys()].slice(0, -MAX_LEFT_STATES)) leftStates.delete(old);
}

export function createEditor(parent: HTMLElement, host: EditorHost): Editor {
  let text = '';
  let ending = '\n';
  const onUpdate = (update: ViewUpdate): void => {
    if (!update.docChanged) return;
    const changes: Change[] = [];
    update.changes.iterChanges((from, to, _from, _to, inserted) => changes.push([from, to, inserted.toString()]));
    text = withChanges(text, changes, ending);
    host.onEdit(text);
  };
  const extensions = [
    lineNumbers(),
    EditorView.lineWrapping,
    history(),
    highlightSpecialChars(),
    indentOnInput(),
    bracketMatching(),
    errorLine,
    typingOverSelection,
    theme,
    autocompletion({ icons: false, override: [(context) => completeToolName(context, host.tools())] }),
    // Ctrl+Enter is the form's. Tab is left to move the focus, unless a name is offered.
    Prec.high(
      keymap.of([
        { key: 'Mod-Enter', run: () => true },
        { key: 'Tab', run: acceptCompletion },
      ]),
    ),
    keymap.of([...defaultKeymap, ...historyKeymap]),
    EditorView.contentAttributes.of({ 'aria-label': 'Script' }),
    EditorView.updateListener.of(onUpdate),
  ];
  // In a shadow root CodeMirror needs no style element, which the page's policy would refuse.
  const root = parent.attachShadow({ mode: 'open' });
  const view = new EditorView({ parent: root, root });
  let shown: DraftLanguage | undefined;
  return {
    show(script: string, wanted: DraftLanguage): void {
      const isOther = shown === undefined || script !== text;
      if (isOther) {
        if (shown !== undefined) leave(text, view.state);
        text = script;
        ending = endingOf(script) ?? '\n';
        view.setState(leftStates.get(script) ?? EditorState.create({ doc: script }));
      }
      if (isOther || wanted !== shown)
        view.dispatch({ effects: StateEffect.reconfigure.of([extensions, LANGUAGES[wanted]]) });
      shown = wanted;
    },
    markError(line: number | undefined): void {
      const { doc } = view.state;
      const reveal = line ? [EditorView.scrollIntoView(doc.line(Math.min(line, doc.lines)).from)] : [];
      view.dispatch({ effects: [setErrorLine.of(line), ...reveal] });
    },
    destroy(): void {
      leave(text, view.state);
      view.destroy();
    },
  };
}
