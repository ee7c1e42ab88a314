import type { GroupDescription, GroupMember } from '../group-port.js';
import { codeOf, succeeded } from './broker-errors.js';
import type { Brokers } from './brokers.js';
import { decodeAssignment, decodeSubscription, flatten } from './consumer-protocol.js';
import { consumerGroupDescribeV0, deleteGroupsV1, describeGroupsV4, listGroupsV2 } from './library.js';
import type { Address } from './options.js';

type State = GroupDescription['state'];

/** The states of a group whose broker makes the assignment (KIP-848), in the words of a classic one. */
const CLASSIC_STATES: Readonly<Record<string, State>> = {
  Assigning: 'PreparingRebalance',
  Reconciling: 'CompletingRebalance',
};

export function listGroups(brokers: Brokers): Promise<string[]> {
  return brokers.retrying(async () => {
    const replies = await Promise.all(
      (await brokers.metadata([])).brokers.map((address) =>
        brokers.call<listGroupsV2.ListGroupsResponse>(address, (connection, done) =>
          listGroupsV2.api(connection, [], [], done),
        ),
      ),
    );
    const groups = replies.flatMap((reply) => succeeded(reply, { to: 'list the groups' }).groups);
    return [...new Set(groups.map(({ groupId }) => groupId))];
  });
}

async function describeClassic(brokers: Brokers, coordinator: Address, group: string): Promise<GroupDescription> {
  const { groups } = await brokers.call<describeGroupsV4.DescribeGroupsResponse>(coordinator, (connection, done) =>
    describeGroupsV4.api(connection, [group], false, done),
  );
  const { groupState, protocolType, protocolData, members } = succeeded(groups[0], { to: `describe group "${group}"` });
  // Kafka Connect and others use groups too, with formats of their own. In a rebalance the bytes are empty.
  const readable = (bytes: Buffer): boolean => protocolType === 'consumer' && bytes.length > 0;
  return {
    group,
    state: groupState as State,
    protocol: protocolData,
    members: members.map(
      ({ memberId, groupInstanceId, clientId, clientHost, memberMetadata, memberAssignment }): GroupMember => ({
        memberId,
        instanceId: groupInstanceId ?? null,
        clientId,
        host: clientHost,
        topics: readable(memberMetadata) ? decodeSubscription(memberMetadata, protocolData).topics : [],
        partitions: readable(memberAssignment) ? decodeAssignment(memberAssignment).partitions : [],
      }),
    ),
  };
}

async function describeBrokerAssigned(
  brokers: Brokers,
  coordinator: Address,
  group: string,
): Promise<GroupDescription | undefined> {
  const { groups } = await brokers.call<consumerGroupDescribeV0.ConsumerGroupDescribeResponse>(
    coordinator,
    (connection, done) => consumerGroupDescribeV0.api(connection, [group], false, done),
  );
  if (groups[0] && ['GROUP_ID_NOT_FOUND', 'UNSUPPORTED_VERSION'].includes(codeOf(groups[0]))) return undefined;
  const { groupState, assignorName, members } = succeeded(groups[0], { to: `describe group "${group}"` });
  return {
    group,
    state: CLASSIC_STATES[groupState] ?? groupState,
    protocol: assignorName,
    members: members.map((member) => ({
      memberId: member.memberId,
      instanceId: member.instanceId ?? null,
      clientId: member.clientId,
      host: member.clientHost,
      topics: member.subscribedTopicNames,
      partitions: flatten(
        member.assignment.topicPartitions.map(({ topicName, partitions }) => ({ topic: topicName, partitions })),
      ),
    })),
  };
}

export function describeGroup(brokers: Brokers, group: string, hasBrokerAssigned: boolean): Promise<GroupDescription> {
  return brokers.retrying(async () => {
    const coordinator = await brokers.coordinatorOf(group);
    const classic = await describeClassic(brokers, coordinator, group);
    // The classic request calls a group of the newer kind dead, however busy it is.
    if (classic.state !== 'Dead' || !hasBrokerAssigned) return classic;
    return (await describeBrokerAssigned(brokers, coordinator, group)) ?? classic;
  });
}

export function deleteGroup(brokers: Brokers, group: string): Promise<void> {
  return brokers.retrying(async () => {
    const { results } = await brokers.call<deleteGroupsV1.DeleteGroupsResponse>(
      await brokers.coordinatorOf(group),
      (connection, done) => deleteGroupsV1.api(connection, [group], done),
    );
    succeeded(results[0], { to: `delete group "${group}"`, needs: 'Delete' });
  });
}
