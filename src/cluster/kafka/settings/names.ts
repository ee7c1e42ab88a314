/** Each setting under Java's and librdkafka's names. The environment has them too: `sasl.password` is KAFKA_SASL_PASSWORD. */
export const PROPERTY_NAMES = {
  brokers: ['brokers', 'bootstrap.servers', 'metadata.broker.list'],
  clientId: ['client.id'],
  protocol: ['security.protocol'],

  trustStore: ['ssl.ca.location', 'ssl.truststore.location'],
  trustStorePassword: ['ssl.truststore.password'],
  caPem: ['ssl.ca.pem', 'ssl.truststore.certificates'],
  keyStore: ['ssl.keystore.location'],
  keyStorePassword: ['ssl.keystore.password'],
  certFile: ['ssl.certificate.location'],
  certPem: ['ssl.certificate.pem', 'ssl.keystore.certificate.chain'],
  keyFile: ['ssl.key.location'],
  keyPem: ['ssl.key.pem', 'ssl.keystore.key'],
  keyPassword: ['ssl.key.password'],
  hostCheck: ['ssl.endpoint.identification.algorithm'],
  certificateCheck: ['enable.ssl.certificate.verification'],

  mechanism: ['sasl.mechanism', 'sasl.mechanisms'],
  jaas: ['sasl.jaas.config'],
  username: ['sasl.username'],
  password: ['sasl.password'],
  token: ['sasl.token'],
  tokenCommand: ['sasl.token.command'],
  tokenUrl: ['sasl.oauthbearer.token.endpoint.url'],
  oauthClientId: ['sasl.oauthbearer.client.id', 'sasl.oauthbearer.client.credentials.client.id'],
  oauthClientSecret: ['sasl.oauthbearer.client.secret', 'sasl.oauthbearer.client.credentials.client.secret'],
  oauthScope: ['sasl.oauthbearer.scope'],
  oauthExtensions: ['sasl.oauthbearer.extensions'],
} as const;

export type SettingName = keyof typeof PROPERTY_NAMES;

export const environmentName = (property: string): string => `KAFKA_${property.toUpperCase().replaceAll('.', '_')}`;

export const FILE_VARIABLE = 'KAFKA_CLIENT_PROPERTIES';
