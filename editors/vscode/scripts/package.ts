// Packs a VSIX with the server inside: node scripts/package.ts [OUTPUT [SERVER]]
// It is for the platform that GOOS and GOARCH name, by default this one. SERVER is a binary for that, to save building one.

import { execFileSync } from 'node:child_process';
import { copyFile, cp, rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { createVSIX } from '@vscode/vsce';
import './build.ts';

const go = (...args: string[]) =>
  execFileSync('go', args, { cwd: '../..', env: { ...process.env, CGO_ENABLED: '0' }, encoding: 'utf8' });

const target = go('env', 'GOOS', 'GOARCH')
  .trim()
  .replace(/\s+/, '-')
  .replace('windows', 'win32')
  .replace('amd64', 'x64');

await rm('bin', { recursive: true, force: true });
const server = process.argv[3];
if (server) {
  await cp(server, `bin/${basename(server)}`);
} else {
  go('build', '-trimpath', '-ldflags=-s -w', '-o', 'editors/vscode/bin/', './cmd/threadls');
}
execFileSync(process.execPath, ['../../tools/notices.mjs', 'dist/THIRD-PARTY-SERVER.txt']);
await copyFile('../../LICENSE', 'LICENSE');
await createVSIX({
  target,
  packagePath: process.argv[2] ?? `../../threadls-${target}.vsix`,
  dependencies: false,
  allowMissingRepository: true,
});
