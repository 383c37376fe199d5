import { DescribeConfigs, type DescribeConfigsRequest, ErrorCode, type ResponseInput } from '@millrace/protocol';
import { type ConfigEntry, ConfigSource } from '../config/index.ts';
import {
  type ConfigResource,
  findConfigResource,
  guardedResource,
  type ResourceName,
  ResourceType,
} from '../controller/config-resources.ts';
import { uniqueBy } from '../controller/items.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import type { Services } from '../services.ts';

/** A resource takes a few bytes to ask for, and kilobytes to describe. */
const MAX_RESOURCES = 10_000;
const TOO_MANY = refusal(ErrorCode.PolicyViolation, `One request may describe at most ${MAX_RESOURCES} resources.`);

export const describeConfigs = handle(DescribeConfigs, {
  requires: ({ resources }) => resources.map((resource) => permission('describe-configs', guardedResource(resource))),
  answer: (request, services) => ({
    results: uniqueBy(request.resources, keyOf).map(({ configurationKeys, ...name }) => {
      const resource = request.resources.length > MAX_RESOURCES ? TOO_MANY : find(name, services);
      if (isRefusal(resource)) return { ...name, ...resource, configs: [] };
      return { ...name, configs: selected(resource, configurationKeys).map((entry) => described(entry, request)) };
    }),
  }),
});

function keyOf({ resourceType, resourceName }: ResourceName): string {
  return `${resourceType}:${resourceName}`;
}

function find(name: ResourceName, { metadata, config }: Services): ConfigResource | Refusal {
  if (name.resourceType !== ResourceType.Broker || ['', String(config.nodeId)].includes(name.resourceName)) {
    return findConfigResource(metadata, config, name);
  }
  const message = `Unexpected broker id. Give ${config.nodeId} for this broker, or an empty name for all brokers.`;
  return refusal(ErrorCode.InvalidRequest, message);
}

/** An empty list of keys asks for all, as null does. */
function selected(resource: ConfigResource, configurationKeys: readonly string[] | null): ConfigEntry[] {
  const keys = new Set(configurationKeys);
  const entries = resource.entries().filter(({ name }) => keys.size === 0 || keys.has(name));
  if (!resource.isClusterDefault) return entries;
  return entries
    .filter(({ name }) => resource.overrides.has(name))
    .map((entry) => ({ ...entry, synonyms: entry.synonyms.filter(({ source }) => source === entry.source) }));
}

function described(
  { name, value, readOnly, source, synonyms, type, documentation }: ConfigEntry,
  { includeSynonyms, includeDocumentation }: DescribeConfigsRequest,
): ResponseInput<typeof DescribeConfigs>['results'][number]['configs'][number] {
  return {
    name,
    value,
    readOnly,
    isDefault: source === ConfigSource.Default,
    configSource: source,
    isSensitive: false,
    synonyms: includeSynonyms ? synonyms : [],
    configType: type,
    documentation: includeDocumentation ? documentation : null,
  };
}
