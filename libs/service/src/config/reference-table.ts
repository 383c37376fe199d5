import type { Setting } from './setting.ts';

/** Writes the keys as a Markdown table for the reference page. */
export function referenceTable(settings: Record<string, Setting>): string {
  const rows = Object.entries(settings).map(([key, { aliases = [], defaultText, accepts, doc }]) => [
    [key, ...aliases].map(code).join(' or '),
    defaultText ? code(defaultText) : 'none',
    accepts,
    doc,
  ]);
  return [['Key', 'Default', 'Accepts', 'Meaning'], ['-', '-', '-', '-'], ...rows]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}

function code(text: string): string {
  return `\`${text}\``;
}
