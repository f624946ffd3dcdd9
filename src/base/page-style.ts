/** The look of the pages that have no script: those of signing in, to Pinion and to a remote. */
export const PAGE_STYLE = `
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --line: #d5d9e0; --text: #1b1f27; --faint: #59616f;
  --accent: #0b63c5; --on-accent: #fff; --bad: #b3261e; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b1f27; --line: #353c49; --text: #e6e9ee; --faint: #9ba4b3;
    --accent: #6cb0ff; --on-accent: #0c1524; --bad: #ff8f86; }
}
* { box-sizing: border-box; }
body { margin: 0; padding: 8vh 16px 24px; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 480px; margin: auto; padding: 28px; background: var(--card); border: 1px solid var(--line);
  border-radius: 12px; }
h1 { margin: 4px 0 16px; font-size: 22px; line-height: 1.3; overflow: hidden; }
h2, label { display: block; margin: 20px 0 6px; font-size: 15px; font-weight: 600; }
p, ul { margin: 6px 0; }
ul { padding-left: 20px; }
a { color: var(--accent); }
.faint { color: var(--faint); font-size: 13px; }
.destination { padding: 10px 14px; background: var(--page); border-radius: 8px; }
.destination strong { display: block; font-size: 18px; }
[role=alert] { color: var(--bad); }
input, button { width: 100%; min-height: 44px; padding: 9px 12px; border: 1px solid var(--line); border-radius: 8px;
  background: var(--page); color: inherit; font: inherit; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
.buttons { display: flex; gap: 12px; margin-top: 20px; }
button { cursor: pointer; font-weight: 600; }
button:first-child { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
`;
