import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Heartbeat, int16, int32, NO_UUID, string } from './index.ts';
import { resolveStruct } from './schema/resolve.ts';
import { isFlexible } from './schema/versions.ts';
import { APIS, eachVersion, SCHEMAS } from './testing/catalog.ts';

/**
 * Kafka's clients/src/main/resources/common/message. Kafka 4 dropped some old versions: to check those, name the
 * folder of Kafka 3.9 and run only the tests called "matches its spec".
 */
const folder = process.env.KAFKA_SPECS;

function readSpec(name) {
  return JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8').replaceAll(/^\s*\/\/.*$/gm, ''));
}

/** Reads a range such as "3", "0-7", "9+" or "none". */
function parseRange(text = 'none') {
  if (text === 'none') return { min: Infinity, max: -Infinity };
  const [min, max = min] = text.split('-').map((part) => parseInt(part));
  return { min, max: text.endsWith('+') ? Infinity : max };
}

function includes(range, version) {
  const { min, max } = parseRange(range);
  return version >= min && version <= max;
}

function specDefault({ name, type, fields, default: declared }) {
  // Our one departure: error messages default to null even where Kafka has an empty string.
  if (declared === 'null' || name.endsWith('ErrorMessage')) return null;
  if (type.startsWith('[]')) return [];
  if (fields) return undefined;
  if (type === 'bytes' || type === 'records') return Buffer.alloc(0);
  if (type === 'bool') return String(declared).toLowerCase() === 'true';
  if (type === 'uuid') return declared ?? NO_UUID;
  return type === 'string' ? (declared ?? '') : Number(declared ?? 0);
}

function describeSpec(spec, version, fields = spec.fields) {
  return fields
    .filter((field) => includes(field.versions, version))
    .map((field) => ({ fields: spec.commonStructs?.find(({ name }) => `[]${name}` === field.type)?.fields, ...field }))
    .map((field) => ({
      name: field.name[0].toLowerCase() + field.name.slice(1),
      type: field.type.replace(/[A-Z]\w*/, 'struct'),
      flexible: includes(field.flexibleVersions ?? spec.flexibleVersions, version),
      nullable: includes(field.nullableVersions, version),
      tag: includes(field.taggedVersions, version) ? Number(field.tag) : undefined,
      default: specDefault(field),
      fields: field.fields && describeSpec(spec, version, field.fields),
    }));
}

function typeName(type) {
  if (type.kind === 'array') return `[]${typeName(type.element)}`;
  return { boolean: 'bool', bigInt64: 'int64' }[type.kind] ?? type.kind;
}

function describeStruct({ fields, positional, tagged }) {
  return fields
    .filter((field) => positional.includes(field) || tagged.includes(field))
    .map(({ name, type, tag, default: value }) => {
      const struct = (type.element ?? type).struct;
      return {
        name,
        type: typeName(type),
        flexible: type.flexible,
        nullable: type.nullable,
        tag,
        default: type.struct && value ? undefined : typeof value === 'bigint' ? Number(value) : value,
        fields: struct && describeStruct(struct),
      };
    });
}

/** Our definition and the spec in one form, for each version that both have. */
function sideBySide({ name, versions, fields }) {
  const spec = readSpec(name);
  const shared = eachVersion(versions).filter((version) => includes(spec.validVersions, version));
  return {
    ours: shared.map((version) => {
      const flexible = isFlexible(versions, version);
      return { version, flexible, fields: describeStruct(resolveStruct(fields, name, { version, flexible })) };
    }),
    theirs: shared.map((version) => ({
      version,
      flexible: includes(spec.flexibleVersions, version),
      fields: describeSpec(spec, version),
    })),
  };
}

function newestStableVersion(name) {
  const { validVersions, latestVersionUnstable } = readSpec(name.replace(/Response$/, 'Request'));
  return parseRange(validVersions).max - (latestVersionUnstable ? 1 : 0);
}

describe.runIf(folder)("Kafka's message specs", () => {
  test.each(SCHEMAS)('$name matches its spec', (schema) => {
    const { ours, theirs } = sideBySide(schema);
    expect(ours).not.toEqual([]);
    expect(ours).toEqual(theirs);
  });

  test.each(SCHEMAS)('$name ends at the newest stable version', ({ name, versions }) => {
    expect(versions.max).toBe(newestStableVersion(name));
  });

  test.each(APIS)('$name has its key', ({ key, request }) => {
    expect(key).toBe(readSpec(request.name).apiKey);
  });

  const { name, versions, fields } = Heartbeat.request;
  const { groupId, ...otherFields } = fields;

  test.each([
    ['order', { fields: { ...otherFields, groupId } }],
    ['name', { fields: { group: groupId, ...otherFields } }],
    ['type', { fields: { ...fields, generationId: int16() } }],
    ['default', { fields: { ...fields, generationId: int32().default(-1) } }],
    ['first version', { fields: { ...fields, groupInstanceId: fields.groupInstanceId.since(2) } }],
    ['last version', { fields: { ...fields, memberId: string().until(3) } }],
    ['nullability', { fields: { ...fields, memberId: string().nullableSince(4) } }],
    ['tag', { fields: { ...fields, groupInstanceId: fields.groupInstanceId.tagged(0) } }],
    ['flexible version', { versions: { ...versions, flexibleSince: 3 } }],
  ])('a wrong %s is noticed', (_, mistake) => {
    const { ours, theirs } = sideBySide({ name, versions, fields, ...mistake });
    expect(ours).not.toEqual(theirs);
  });
});
