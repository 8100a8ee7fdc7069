import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.legacy.RichSinkFunction;
import org.apache.flink.util.ParameterTool;

/** Flink's side of jobs/kafka.c. Its producer gets larger batches than by default. */
public class KafkaBench {
    static class Message implements SerializationSchema<Long> {
        public byte[] serialize(Long number) {
            return ByteBuffer.allocate(100).order(ByteOrder.LITTLE_ENDIAN).putLong(number).array();
        }
    }

    static class Raw extends AbstractDeserializationSchema<byte[]> {
        public byte[] deserialize(byte[] message) {
            return message;
        }
    }

    static class Total extends RichSinkFunction<byte[]> {
        final String output;
        long count, sum;

        Total(String output) {
            this.output = output;
        }

        public void invoke(byte[] message, Context context) {
            count++;
            sum += ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN).getLong();
        }

        public void finish() throws Exception {
            int subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            Files.writeString(Path.of(output + "-" + subtask), count + " " + sum + "\n");
        }
    }

    static KafkaSource<byte[]> source(ParameterTool flags) {
        return KafkaSource.<byte[]>builder()
            .setBootstrapServers(flags.get("brokers"))
            .setTopics(flags.get("topic"))
            .setBounded(OffsetsInitializer.latest())
            .setProperty("isolation.level", "read_committed")
            .setValueOnlyDeserializer(new Raw())
            .build();
    }

    static KafkaSink<Long> sink(ParameterTool flags) {
        return KafkaSink.<Long>builder()
            .setBootstrapServers(flags.get("brokers"))
            .setRecordSerializer(KafkaRecordSerializationSchema.<Long>builder()
                                     .setTopic(flags.get("topic"))
                                     .setValueSerializationSchema(new Message())
                                     .build())
            .setDeliveryGuarantee(flags.get("work").equals("at-least-once") ? DeliveryGuarantee.AT_LEAST_ONCE
                                                                            : DeliveryGuarantee.EXACTLY_ONCE)
            .setTransactionalIdPrefix(flags.get("topic"))
            .setProperty("transaction.timeout.ms", "60000")
            .setProperty("linger.ms", "5")
            .setProperty("batch.size", "262144")
            .build();
    }

    public static void main(String[] words) throws Exception {
        ParameterTool flags = ParameterTool.fromArgs(words);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();

        if (flags.get("work").equals("read"))
            env.fromSource(source(flags), WatermarkStrategy.noWatermarks(), "read")
                .addSink(new Total(flags.get("output")));
        else
            env.fromSequence(0, flags.getLong("count") - 1).sinkTo(sink(flags));
        env.execute(flags.get("work"));
    }
}
