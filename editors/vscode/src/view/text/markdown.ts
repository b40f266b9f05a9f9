// Renders an agent's Markdown. It passes no HTML, loads no image, and links only to the web and to files.

import hljs from 'highlight.js/lib/common';
import markdownIt, { type Token } from 'markdown-it';
import type { Location } from '../../protocol.ts';
import { isWebAddress, locationInCode, locationOf } from './links.ts';

const parser = markdownIt({ html: false, linkify: true });
const { rules } = parser.renderer;
const { escapeHtml } = parser.utils;

parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // main.py is not a site in Paraguay.
parser.validateLink = (href) => isWebAddress(href) || locationOf(href) !== undefined;

function rule(name: string, render: (token: Token) => string): void {
  rules[name] = (tokens, index) => (tokens[index] ? render(tokens[index]) : '');
}

function fileLink({ path, line }: Location): string {
  return `<a href="#" data-path="${escapeHtml(path)}" data-line="${line ?? ''}" title="Open ${escapeHtml(path)}">`;
}

function link(token: Token, attribute: string): string {
  const href = String(token.attrGet(attribute) ?? '');
  if (isWebAddress(href)) return `<a href="${escapeHtml(href)}" title="${escapeHtml(href)}">`;
  const location = locationOf(parser.normalizeLinkText(href));
  return location ? fileLink(location) : '<a>';
}

function codeBlock({ content, info }: Token): string {
  const [language = ''] = info.trim().split(/\s/);
  const code = content.replace(/\n$/, '');
  const html = hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : escapeHtml(code);
  const copy =
    '<button class="copy icon-button codicon codicon-copy" title="Copy" aria-label="Copy the code"></button>';
  return `<div class="code"><pre><code>${html}</code></pre>${copy}</div>`;
}

rule('link_open', (token) => link(token, 'href'));
rule('image', (token) => `${link(token, 'src')}Image: ${escapeHtml(token.content || 'untitled')}</a>`);
rule('fence', codeBlock);
rule('code_block', codeBlock);
rule('table_open', () => '<div class="table"><table>');
rule('table_close', () => '</table></div>');
for (const cell of ['th', 'td']) {
  // The content security policy allows no style attribute.
  rule(
    `${cell}_open`,
    (token) => `<${cell} class="${/right|center/.exec(String(token.attrGet('style')))?.[0] ?? ''}">`,
  );
}
rules.code_inline = (tokens, index) => {
  const content = tokens[index]?.content ?? '';
  const code = `<code>${escapeHtml(content)}</code>`;
  const location = tokens[index - 1]?.type === 'link_open' ? undefined : locationInCode(content);
  return location ? `${fileLink(location)}${code}</a>` : code;
};

export const renderMarkdown = (markdown: string) => parser.render(markdown);
