import { expect, it } from 'vitest';
import { connectionWords } from '../../src/cli/connection.js';

it('repeats the connection flags for a suggested command, but none that can hold a secret', () => {
  const secrets = { saslPassword: 'secret', saslTokenCommand: 'echo secret' };
  const flags = { brokers: 'b:9092', commandConfig: 'client.properties', tls: true, saslUsername: 'app', ...secrets };
  expect(connectionWords(flags).join(' ')).toBe(
    '--brokers b:9092 --command-config client.properties --tls --sasl-username app',
  );
});
