import { FolderStore } from '../../src/store/folder/store.ts';

export const open = (place) => new FolderStore(place);
