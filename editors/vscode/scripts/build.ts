// Bundles the extension and its view into dist, with the licences of all that went in.

import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });

const common = { bundle: true, minify: true, metafile: true, legalComments: 'none', logLevel: 'warning' } as const;
const results = await Promise.all([
  build({
    ...common,
    entryPoints: ['src/host/extension.ts'],
    outfile: 'dist/extension.cjs',
    platform: 'node',
    target: 'node22',
    external: ['vscode'],
  }),
  build({
    ...common,
    entryPoints: { view: 'src/view/main.tsx' },
    outdir: 'dist/view',
    target: 'es2024',
    loader: { '.ttf': 'file' },
  }),
]);

const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = new Set(inputs.flatMap((input) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
const notices: string[] = [];
for (const folder of [...packages].sort()) {
  for (const name of (await readdir(folder)).filter((file) => /^licen[cs]e/i.test(file))) {
    notices.push(`${folder.replace(/.*node_modules\//, '')}\n\n${await readFile(`${folder}/${name}`, 'utf8')}`);
  }
}
await writeFile('dist/THIRD-PARTY.txt', notices.join('\n\n----------\n\n'));
