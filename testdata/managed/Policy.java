import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** A broker's create.topic.policy.class.name, with the limits that MSK Serverless documents. */
public class Policy implements CreateTopicPolicy {
    @Override
    public void validate(RequestMetadata request) {
        if (request.topic().startsWith("__")) { // Kafka's own
            return;
        }
        // One broker serves both caps.
        long cap = request.topic().startsWith("small.") ? 1 << 20 : 8 << 20;
        request.configs().forEach((key, value) -> {
            if (key.equals("min.insync.replicas") || key.startsWith("segment.")) {
                throw new PolicyViolationException(key + " cannot be set");
            }
            if (key.equals("max.message.bytes") && Long.parseLong(value) > cap) {
                throw new PolicyViolationException(key + " must be at most " + cap);
            }
        });
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}
}
