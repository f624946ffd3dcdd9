// The editor's look. Its colours are the page's variables, so it follows the light and the dark theme.
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';

const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.operatorKeyword], color: 'var(--keyword)' },
  { tag: [tags.string, tags.regexp], color: 'var(--good)' },
  { tag: [tags.number, tags.bool, tags.null], color: 'var(--warn)' },
  { tag: [tags.function(tags.propertyName), tags.function(tags.variableName), tags.typeName], color: 'var(--accent)' },
  { tag: tags.special(tags.variableName), color: 'var(--accent)' },
  { tag: tags.comment, color: 'var(--faint)', fontStyle: 'italic' },
]);

const frame = EditorView.theme({
  '&': {
    height: 'clamp(220px, 38vh, 560px)',
    border: '1px solid var(--line)',
    borderRadius: '6px',
    background: 'var(--sunk)',
  },
  '&.cm-focused': { outline: '2px solid var(--accent)', outlineOffset: '1px' },
  '.cm-scroller': { font: 'var(--mono)', fontSize: 'var(--field-size)', borderRadius: '6px' },
  '.cm-content': { padding: '7px 0', caretColor: 'var(--text)' },
  '.cm-gutters': { border: '0', paddingLeft: '4px', background: 'var(--sunk)', color: 'var(--faint)' },
  '.cm-errorLine': {
    background: 'color-mix(in srgb, var(--bad) 16%, transparent)',
    boxShadow: 'inset 3px 0 var(--bad)',
  },
  '.cm-tooltip': {
    border: '1px solid var(--line)',
    borderRadius: '6px',
    overflow: 'hidden',
    background: 'var(--card)',
  },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { font: 'var(--mono)', maxWidth: 'min(560px, 80vw)', minWidth: '0' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '3px 8px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]': {
    background: 'var(--accent)',
    color: 'var(--on-accent)',
  },
  '.cm-completionDetail': {
    fontFamily: 'system-ui, sans-serif',
    fontStyle: 'normal',
    marginLeft: '12px',
    opacity: '0.8',
  },
});

export const theme: Extension = [frame, syntaxHighlighting(highlighting)];
