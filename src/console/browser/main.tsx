import { render } from 'preact';
import { ignoreRepeats } from './parts/repeats.ts';
import { followServer } from './state/connection.ts';
import { keepAcrossReloads } from './state/kept.ts';
import { followAddress } from './state/state.ts';
import { Page } from './views/page.tsx';

keepAcrossReloads();
followAddress();
followServer();
ignoreRepeats();
render(<Page />, document.body);
