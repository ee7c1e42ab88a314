export type { Clock } from './clock.js';
export {
  type ConnectOptions,
  type ConnectSources,
  connect,
  readConnectOptions,
  type SaslOptions,
} from './cluster/kafka/index.js';
export {
  type Cluster,
  ClusterError,
  type Compression,
  type Header,
  type TopicPartition,
  type TopicSettings,
} from './cluster/port.js';
export * from './consumer/index.js';
export { KeylaneError, type RecordCoordinate } from './errors.js';
export * from './fixes/index.js';
export type { Logger } from './logger.js';
export * from './operations/index.js';
export * from './partitioning/index.js';
export type { Plan, TenantPlan } from './partitioning/plan/index.js';
export {
  kafkaJsPartitioner,
  librdkafkaSettings,
  platformaticPartitioner,
  topicChooser,
} from './partitioning/plug-ins.js';
export * from './producer/index.js';
export * from './reroute/index.js';
export * from './serialization/index.js';
