// Bundles the benchmark three folders below the root, the depth from which @millrace/testing looks for dist/.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

await build({
  entryPoints: { main: 'test/bench/main.ts', 'plain-copy': 'test/bench/plain-copy/server.ts' },
  outdir: 'node_modules/.cache/bench',
  outExtension: { '.js': '.mjs' },
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys({ ...dependencies, ...devDependencies }),
  logLevel: 'warning',
});
