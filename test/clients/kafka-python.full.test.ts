import { beforeAll } from 'vitest';
import { pythonClient, requirePython } from './drivers/python.ts';
import { testClient } from './scenario.ts';

beforeAll(() => requirePython({ kafka: 'kafka-python', snappy: 'python-snappy', lz4: 'lz4', zstandard: 'zstandard' }));

testClient(pythonClient('kafka-python', 'kafka-python.py'));
