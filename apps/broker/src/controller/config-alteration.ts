import { isDeepStrictEqual } from 'node:util';
import { ErrorCode } from '@millrace/protocol';
import { splitList } from '@millrace/service';
import { type BrokerConfig, checkLengths, isListKey, type Overrides } from '../config/index.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import { type ConfigResource, findConfigResource, type ResourceName } from './config-resources.ts';
import { decideEach, type ItemDecisions, repeated } from './items.ts';
import type { MetadataImage } from './metadata-image.ts';

export interface ConfigAlteration extends ResourceName {
  readonly configs: readonly ConfigEdit[];
}

interface ConfigEdit {
  readonly name: string;
  readonly value: string | null;
  /** Set, unless given. */
  readonly configOperation?: number;
}

/** AlterConfigs drops the overrides that it does not name, and IncrementalAlterConfigs keeps them. */
export type AlterationMode = 'replace' | 'incremental';

/** The operations by their numbers in IncrementalAlterConfigs. */
export const ConfigOperation = { Set: 0, Delete: 1, Append: 2, Subtract: 3 } as const;

export function decideConfigAlteration(
  image: MetadataImage,
  alterations: readonly ConfigAlteration[],
  { config, mode }: { readonly config: BrokerConfig; readonly mode: AlterationMode },
): ItemDecisions<undefined> {
  const duplicates = repeated(alterations.map(resourceKey));

  return decideEach(alterations, (alteration) => {
    if (duplicates.has(resourceKey(alteration))) return invalidRequest('Each resource must appear at most once.');
    const resource = findConfigResource(image, config, alteration);
    if (isRefusal(resource)) return resource;

    const overrides = edited(resource, mode === 'replace' ? new Map() : resource.overrides, alteration.configs);
    if (isRefusal(overrides)) return overrides;
    const problem = resource.check(overrides);
    if (problem) return refusal(resource.invalidCode, problem);

    const isUnchanged = isDeepStrictEqual(overrides, resource.overrides);
    return { records: isUnchanged ? [] : [resource.recordOf(overrides)], result: undefined };
  });
}

function resourceKey({ resourceType, resourceName }: ResourceName): string {
  return `${resourceType}:${resourceName}`;
}

function edited(resource: ConfigResource, start: Overrides, edits: readonly ConfigEdit[]): Overrides | Refusal {
  const duplicates = repeated(edits.map(({ name }) => name));
  const overrides = new Map(start);
  for (const edit of edits) {
    const tooLong = checkLengths(edit.name, edit.value);
    if (tooLong) return refusal(resource.invalidCode, tooLong);
    if (duplicates.has(edit.name)) return invalidRequest(`The key ${edit.name} must appear at most once.`);

    const value = valueAfter(resource, edit);
    if (isRefusal(value)) return value;
    if (value === undefined) overrides.delete(edit.name);
    else overrides.set(edit.name, value);
  }
  return overrides;
}

function valueAfter(
  resource: ConfigResource,
  { name, value, configOperation = ConfigOperation.Set }: ConfigEdit,
): string | undefined | Refusal {
  if (configOperation === ConfigOperation.Delete) return undefined;
  if (value === null) return invalidRequest(`The value of ${name} is null.`);
  if (configOperation === ConfigOperation.Set) return value;
  if (configOperation !== ConfigOperation.Append && configOperation !== ConfigOperation.Subtract) {
    return invalidRequest(`Unknown config operation ${configOperation}.`);
  }
  if (!isListKey(name)) {
    return refusal(ErrorCode.InvalidConfig, `Cannot append to or subtract from ${name}: it is not a list.`);
  }

  // Kafka starts from the built-in default, which can add `delete` to a topic that inherits `compact`.
  const inForce = resource.entries().find((entry) => entry.name === name)?.value;
  const items = new Set(splitList(inForce ?? ''));
  for (const item of splitList(value)) {
    if (configOperation === ConfigOperation.Append) items.add(item);
    else items.delete(item);
  }
  return [...items].join(',');
}

function invalidRequest(message: string): Refusal {
  return refusal(ErrorCode.InvalidRequest, message);
}
