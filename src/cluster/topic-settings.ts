import { checkOptionNames } from '../option-checks.js';
import type { TopicSettings } from './port.js';

/** A misspelt name would create the topic with the broker's retention or replication. */
export function checkSettingNames(settings: TopicSettings): void {
  checkOptionNames('createTopic', settings, ['partitions', 'replicationFactor', 'config']);
}
