import '@vscode/codicons/dist/codicon.css';
import './styles/base.css';
import './styles/markdown.css';
import './styles/transcript.css';
import './styles/dock.css';

import { render } from 'preact';
import { App } from './components/App.tsx';

const root = document.getElementById('root');
if (root) render(<App chatId={root.dataset.chat} />, root);
