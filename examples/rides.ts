// GPS pings outnumber all other ride events. They are coalesced per ride, and then re-keyed by city for a live map.
import { createCoalescer, createConsumer, createRekeyer, serializers, sourceOf } from 'keylane';
import { runExample, runUntilHandled } from './setting.js';

interface RideEvent {
  ride: string;
  city: string;
  kind: 'started' | 'ping' | 'ended';
  metres: number;
}

const CITIES = ['Lagos', 'Lima', 'Lisbon'];
const PINGS = 200;
const rides = Array.from({ length: 30 }, (_, index) => ({
  ride: `ride-${index}`,
  city: CITIES[index % CITIES.length],
}));
// A record holds a list, so that joining two records drops old pings and never a start or an end.
const valueSerializer = serializers.json<RideEvent[]>();

await runExample('rides', async (cluster, byRide) => {
  const byCity = `${byRide}-by-city`;
  for (const topic of [byRide, byCity]) await cluster.createTopic(topic, { partitions: 6 });

  const coalescer = createCoalescer(cluster, {
    topic: byRide,
    valueSerializer,
    intervalMs: 100,
    reduce: (older, newer) => [...older.filter(({ kind }) => kind !== 'ping'), ...newer],
  });
  const sends: Promise<unknown>[] = [];
  const tell = (kind: RideEvent['kind'], metres: number): void => {
    for (const ride of rides) sends.push(coalescer.send({ key: ride.ride, value: [{ ...ride, kind, metres }] }));
  };
  tell('started', 0);
  for (let ping = 1; ping <= PINGS; ping++) {
    tell('ping', ping * 10);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  tell('ended', PINGS * 10);
  await Promise.all([...sends, coalescer.close()]);
  const { received, coalesced } = coalescer.stats();
  const written = received - coalesced;
  console.log(`${received} events became ${written} records.`);

  const rekeyer = createRekeyer(cluster, {
    topic: byRide,
    group: `${byRide}-rekey`,
    to: { topic: byCity },
    key: { field: '0.city' },
    businessId: { field: '0.ride' },
  });
  const tracks = new Map<string, Map<string | undefined, RideEvent[]>>(CITIES.map((city) => [city, new Map()]));
  const liveMap = createConsumer(cluster, {
    topic: byCity,
    group: `${byRide}-map`,
    valueSerializer,
    eachRecord(record) {
      const [city, ride] = [tracks.get(String(record.key)), sourceOf(record).businessId];
      city?.set(ride, [...(city.get(ride) ?? []), ...(record.value ?? [])]);
    },
  });
  await Promise.all([runUntilHandled(rekeyer, written), runUntilHandled(liveMap, written)]);

  const isWhole = (track: RideEvent[]): boolean =>
    track[0].kind === 'started' &&
    track.at(-1)?.kind === 'ended' &&
    track.every(({ metres }, index) => metres >= (track[index - 1]?.metres ?? 0));
  for (const [city, inCity] of tracks) {
    console.log(
      `${city}: ${[...inCity.values()].filter(isWhole).length} rides started, moved only forwards and ended.`,
    );
  }
});
