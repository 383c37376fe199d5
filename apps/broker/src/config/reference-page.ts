import { referenceTable } from '@millrace/service';
import { BROKER_SECTIONS } from './broker-settings.ts';
import { THROTTLE_SETTINGS } from './cluster-settings.ts';
import { NO_EFFECT_KEYS, UNSUPPORTED_KEYS } from './foreign-keys.ts';
import { SYNONYM_SETTINGS } from './synonyms.ts';
import { FIXED_TOPIC_SETTINGS, TOPIC_SETTINGS } from './topic-settings.ts';

/** The generated part of docs/configuration.md. */
export function referencePage(): string {
  return [
    '## Broker keys',
    'These are read at the start.',
    ...Object.entries(BROKER_SECTIONS).flatMap(([title, settings]) => [`### ${title}`, referenceTable(settings)]),
    '### Throttles',
    'These can also be changed while the broker runs, for one broker or for the cluster.',
    referenceTable(THROTTLE_SETTINGS),

    '## Topic keys',
    referenceTable(TOPIC_SETTINGS),
    '### Defaults for topics',
    'These broker keys can also be changed while the broker runs, for one broker or for the cluster.',
    referenceTable(SYNONYM_SETTINGS),
    '### Topic keys with a fixed value',
    'Tools often send these. Each is accepted only with a value that describes what Millrace does.',
    referenceTable(FIXED_TOPIC_SETTINGS),

    '## Kafka keys that stop the start',
    'An empty value is let through, and so is the one in parentheses.',
    [...UNSUPPORTED_KEYS]
      .map(([key, { harmless, wayOut }]) => `- \`${key}\`${harmless ? ` (\`${harmless}\`)` : ''}: ${wayOut}`)
      .join('\n'),

    '## Kafka keys without effect',
    'One warning at the start lists those that are set.',
    Object.entries(NO_EFFECT_KEYS)
      .map(([reason, patterns]) => `- ${reason}: \`${patterns.trim().split(/\s+/).join('`, `')}\`.`)
      .join('\n'),
  ].join('\n\n');
}
