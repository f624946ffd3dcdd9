import { byId, onSubmit } from './dom.ts';
import type { Json } from './mcp.ts';
import { showCall } from './result.ts';

/** Reads one parameter a line, written as `name:type:required description`. */
function parametersIn(text: string): Json[] {
  return Array.from(text.matchAll(/^ *(\S+) *(.*)$/gm), ([, declaration = '', description]) => {
    const [name, type_name, need] = declaration.split(':');
    return { name, type_name, description, required: need?.toLowerCase() === 'required' };
  });
}

export function setUpTcl(): void {
  const script = byId<HTMLTextAreaElement>('script');
  const saving = byId<HTMLFormElement>('save-tcl');
  onSubmit(byId('run-tcl'), () => void showCall(byId('tcl-result'), 'bin__tcl_execute', { script: script.value }));
  onSubmit(saving, () => {
    const fields = Object.fromEntries(new FormData(saving));
    void showCall(byId('save-result'), 'sbin__tcl_tool_add', {
      ...fields,
      parameters: parametersIn(String(fields.parameters)),
      script: script.value,
    });
  });
}
