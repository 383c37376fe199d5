import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  ApiVersions,
  ConsumerProtocolSubscription,
  decodeRequest,
  decodeRequestHeader,
  decodeResponse,
  encodeRequest,
  encodeResponse,
  ErrorCode,
  MalformedMessageError,
} from './index.ts';
import { unframed } from './testing/bytes.ts';
import { APIS, eachVersion } from './testing/catalog.ts';
import { samples } from './testing/samples.ts';

const seed = 9092;
const header = { correlationId: 7, clientId: 'test' };

/** Each way from a value to bytes and back, for one version. */
const codecs = [
  ...APIS.flatMap((api) =>
    eachVersion(api.versions).flatMap((version) => [
      {
        name: `${api.request.name} v${version}`,
        samples: samples(api.request.fields, version),
        encode: (value) => unframed(encodeRequest(api, version, header, value)),
        decode: (frame) => decodeRequest(api, version, frame).request,
      },
      {
        name: `${api.response.name} v${version}`,
        // That one refusal always has the layout of version 0, and a test of its own.
        samples: samples(api.response.fields, version).filter(
          ({ input }) => api !== ApiVersions || input.errorCode !== ErrorCode.UnsupportedVersion,
        ),
        encode: (value) => unframed(encodeResponse(api, version, header.correlationId, value)),
        decode: (frame) => decodeResponse(api, version, frame).response,
      },
    ]),
  ),
  ...eachVersion(ConsumerProtocolSubscription.versions).map((version) => ({
    name: `${ConsumerProtocolSubscription.name} v${version}`,
    samples: samples(ConsumerProtocolSubscription.fields, version),
    encode: (value) => ConsumerProtocolSubscription.encodeVersioned(value, version),
    decode: (bytes) => ConsumerProtocolSubscription.decodeVersioned(bytes).value,
  })),
];

function outcome(decode, bytes) {
  try {
    decode(bytes);
    return 'decoded';
  } catch (error) {
    if (error instanceof MalformedMessageError) return 'malformed';
    throw error;
  }
}

describe.each(codecs)('$name', ({ samples, encode, decode }) => {
  test('decodes to what was encoded', () => {
    fc.assert(
      fc.property(samples, ({ input, decoded }) => {
        expect(decode(encode(input))).toStrictEqual(decoded);
      }),
      { seed, numRuns: 20 },
    );
  });

  test('is malformed when cut short', () => {
    fc.assert(
      fc.property(samples, fc.array(fc.nat(), { minLength: 10 }), ({ input }, cuts) => {
        const bytes = encode(input);
        const lengths = [bytes.length - 1, ...cuts.map((cut) => cut % bytes.length)];
        expect(lengths.filter((length) => outcome(decode, bytes.subarray(0, length)) !== 'malformed')).toEqual([]);
      }),
      { seed, numRuns: 5 },
    );
  });

  test('throws nothing but MalformedMessageError on damaged or random bytes', () => {
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(0xff)), { minLength: 10 });
    fc.assert(
      fc.property(samples, damage, fc.uint8Array({ size: 'medium' }), ({ input }, changes, noise) => {
        const bytes = encode(input);
        const damaged = changes.map(([at, byte]) => bytes.with(at % bytes.length, byte));
        const inputs = [...damaged, noise].map((each) => Buffer.from(each));
        expect(() => inputs.map((each) => outcome(decode, each))).not.toThrow();
      }),
      { seed, numRuns: 5 },
    );
  });
});

test.each(APIS)('a $name request starts with its key, version and correlation id', (api) => {
  expect(decodeRequestHeader(unframed(encodeRequest(api, api.versions.max, header, {})))).toEqual({
    apiKey: api.key,
    apiVersion: api.versions.max,
    correlationId: 7,
  });
});
