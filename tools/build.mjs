// Bundles the workspaces into dist/. Third-party packages stay outside, as the package's dependencies.
// The chunks of earlier builds stay, since a running broker may still load them. --prune removes them, for packing.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';

const { prune } = parseArgs({ options: { prune: { type: 'boolean' } } }).values;
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const entryPoints = {
  millrace: 'apps/cli/src/main.ts',
  'broker-worker': 'apps/broker/src/background/worker.ts',
};

const { outputFiles } = await build({
  entryPoints,
  outdir: 'dist',
  write: false,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys(dependencies),
  logLevel: 'warning',
});

// Each file appears whole, and an entry point only after the chunks that it names.
const isEntryPoint = ({ path }) => basename(path, '.js') in entryPoints;
mkdirSync('dist', { recursive: true });
for (const { path, contents, text } of outputFiles.toSorted((a, b) => isEntryPoint(a) - isEntryPoint(b))) {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, contents, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  renameSync(draft, path);
}

if (prune) {
  const built = new Set(outputFiles.map(({ path }) => path));
  for (const name of readdirSync('dist')) {
    const path = resolve('dist', name);
    if (!built.has(path)) rmSync(path, { recursive: true });
  }
}
