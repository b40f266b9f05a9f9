// Writes the licences of the Go modules that the server links on any system: node notices.mjs FILE

import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const go = (GOOS, ...args) =>
  execFileSync('go', args, {
    cwd: join(import.meta.dirname, '..'),
    env: { ...process.env, CGO_ENABLED: '0', GOOS },
    encoding: 'utf8',
  }).trim();

// Homebrew keeps Go's licence beside its root.
const root = go('linux', 'env', 'GOROOT');
const folders = new Map([['Go', existsSync(join(root, 'LICENSE')) ? root : join(root, '..')]]);
const module = '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}';
for (const system of ['linux', 'darwin', 'windows']) {
  for (const line of go(system, 'list', '-deps', '-f', module, './cmd/threadls').split('\n')) {
    folders.set(...line.split('\t'));
  }
}

const notices = [...folders].sort().map(([name, folder]) => {
  const files = readdirSync(folder, { withFileTypes: true }).filter(
    (file) => file.isFile() && /^(licen[cs]e|copying|notice|patents)/i.test(file.name),
  );
  if (files.length === 0) throw new Error(`${name} has no licence in ${folder}`);
  return `${name}\n\n${files.map((file) => readFileSync(join(folder, file.name), 'utf8').trim()).join('\n\n')}\n`;
});
writeFileSync(process.argv[2], notices.join(`\n${'-'.repeat(80)}\n\n`));
