import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

await build({
  entryPoints: ['test/simulation/main.ts'],
  outfile: 'node_modules/.cache/simulation/main.mjs',
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  sourcemap: true,
  external: Object.keys({ ...dependencies, ...devDependencies }),
  logLevel: 'warning',
});
