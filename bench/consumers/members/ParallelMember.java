import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import io.confluent.parallelconsumer.PollContext;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Runs a job (see job.ts), given as name=value arguments, with Confluent's Parallel Consumer in KEY order. */
public class ParallelMember {
  static final Map<String, String> job = new HashMap<>();

  final int records = number("records");
  final int callMs = number("callMs");
  final double recordMs = Double.parseDouble(job.get("recordMs"));
  final ByteBuffer log = ByteBuffer.allocate(records * 24).order(ByteOrder.LITTLE_ENDIAN);
  final CountDownLatch began = new CountDownLatch(1);
  final CountDownLatch ended = new CountDownLatch(1);
  int count;

  public static void main(String[] arguments) throws Exception {
    for (String argument : arguments) job.put(argument.split("=", 2)[0], argument.split("=", 2)[1]);
    if (job.get("warmUp").equals("true")) new ParallelMember().run(job.get("group") + "-warm", false).close();
    ParallelMember member = new ParallelMember();
    member.run(job.get("group"), true);
    synchronized (member) {
      Files.write(Path.of(job.get("logFile")), Arrays.copyOf(member.log.array(), member.log.position()));
    }
    System.out.println("{}");
    System.exit(0);
  }

  static int number(String name) {
    return Integer.parseInt(job.get(name));
  }

  static double wallMs() {
    Instant now = Instant.now();
    return now.getEpochSecond() * 1e3 + now.getNano() / 1e6;
  }

  ParallelStreamProcessor<String, byte[]> run(String group, boolean announces) throws InterruptedException {
    Map<String, Object> config = new HashMap<>(Map.of(
        "bootstrap.servers", job.get("brokers"),
        "group.id", group,
        "auto.offset.reset", "earliest",
        "enable.auto.commit", "false"));
    job.forEach((name, value) -> {
      if (name.contains(".")) config.put(name, value);
    });
    var options = ParallelConsumerOptions.<String, byte[]>builder()
        .consumer(new KafkaConsumer<>(config, new StringDeserializer(), new ByteArrayDeserializer()))
        .ordering(ParallelConsumerOptions.ProcessingOrder.KEY);
    if (job.containsKey("maxConcurrency")) options.maxConcurrency(number("maxConcurrency"));
    if (job.containsKey("messageBufferSize")) options.messageBufferSize(number("messageBufferSize"));
    if (job.containsKey("batchSize")) options.batchSize(number("batchSize"));
    var processor = ParallelStreamProcessor.createEosStreamProcessor(options.build());
    processor.subscribe(List.of(job.get("topic")), new ConsumerRebalanceListener() {
      public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

      public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        if (announces) System.out.println("joined");
      }
    });
    processor.poll(this::handle);
    began.await();
    ended.await(number("limitMs"), TimeUnit.MILLISECONDS);
    return processor;
  }

  void handle(PollContext<String, byte[]> call) {
    double startMs = wallMs();
    try {
      if (callMs > 0) Thread.sleep(Math.round(callMs + recordMs * call.size()));
    } catch (InterruptedException stopped) {
      throw new IllegalStateException(stopped);
    }
    double endMs = callMs > 0 ? wallMs() : startMs;
    synchronized (this) {
      for (var record : call) {
        if (count == records) return;
        log.putDouble(ByteBuffer.wrap(record.value()).getInt()).putDouble(startMs).putDouble(endMs);
        startMs = endMs;
        if (++count == records) ended.countDown();
      }
    }
    began.countDown();
  }
}
