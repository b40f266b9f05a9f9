// Packs the npm packages: node pack.mjs VERSION FOLDER LICENCES GOOS/GOARCH=BINARY...
// Each binary gets a package of its own, with the file of its libraries' LICENCES.
// `threadls` has the launcher, and all of those as optional dependencies,
// of which npm installs the one for the machine.

import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';

const [version, folder, licences, ...binaries] = process.argv.slice(2);
const root = join(import.meta.dirname, '..', '..');

function pack(manifest, programPath, program, documents) {
  const stage = mkdtempSync(join(tmpdir(), 'threadls-npm-'));
  try {
    cpSync(program, join(stage, programPath));
    chmodSync(join(stage, programPath), 0o755);
    for (const name of documents) cpSync(resolve(root, name), join(stage, basename(name)));
    writeFileSync(join(stage, 'package.json'), JSON.stringify({ ...manifest, version, license: 'MIT' }, null, 2));
    execFileSync('npm', ['pack', '--offline', '--loglevel=error', '--pack-destination', resolve(folder)], {
      cwd: stage,
      stdio: 'inherit',
    });
  } finally {
    rmSync(stage, { recursive: true });
  }
}

mkdirSync(folder, { recursive: true });
const optionalDependencies = {};
for (const argument of binaries) {
  const [, goos, goarch, binary] = /^(\w+)\/(\w+)=(.+)$/.exec(argument);
  const [os, cpu] = [goos.replace('windows', 'win32'), goarch.replace('amd64', 'x64')];
  const name = `@threadls/${os}-${cpu}`;
  optionalDependencies[name] = version;
  pack(
    { name, description: `The threadls binary for ${os} on ${cpu}`, os: [os], cpu: [cpu], preferUnplugged: true },
    os === 'win32' ? 'bin/threadls.exe' : 'bin/threadls',
    binary,
    ['LICENSE', resolve(licences)],
  );
}
pack(
  {
    name: 'threadls',
    description: 'Review, rewind and search what your coding agents do',
    bin: { threadls: 'bin/threadls.cjs' },
    engines: { node: '>=18' },
    optionalDependencies,
  },
  'bin/threadls.cjs',
  join(import.meta.dirname, 'threadls.cjs'),
  ['LICENSE', 'README.md'],
);
