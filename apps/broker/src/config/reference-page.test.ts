import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { referencePage } from './reference-page.ts';

const PAGE = join(import.meta.dirname, '../../../../docs/configuration.md');
const MARKER = '<!-- The rest is generated. Update it with: npx vitest run reference-page --update -->';

test('docs/configuration.md matches the tables', async () => {
  const [introduction] = readFileSync(PAGE, 'utf8').split(MARKER);
  await expect(`${introduction}${MARKER}\n\n${referencePage()}\n`).toMatchFileSnapshot(PAGE);
});
