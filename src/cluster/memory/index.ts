export type { Appended } from './brokers.js';
export type { MemoryClient } from './client.js';
export type { AcceptedCommit, ArrivedJoin } from './coordinator.js';
export type { Fault, FaultEffect, RequestKind } from './faults.js';
export { type MemoryCluster, memoryCluster, type RecordInput, type Transaction } from './memory-cluster.js';
export type { LeaderMove } from './partition.js';
export type { MemoryClusterOptions } from './servers.js';
export { type VirtualClock, virtualClock } from './virtual-clock.js';
