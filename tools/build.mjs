// Bundles the workspaces into dist/. Third-party packages stay outside, as the package's dependencies.
import { readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    millrace: 'apps/cli/src/main.ts',
    'broker-worker': 'apps/broker/src/background/worker.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys(dependencies),
  logLevel: 'warning',
});
