package io.lakeseam.flink.context;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.JsonSchema;
import com.networknt.schema.JsonSchemaFactory;
import com.networknt.schema.SpecVersion;
import io.lakeseam.flink.LakeseamException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.util.CollectionUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The context file: what must load for ever, and what is refused. */
class ContextFormatTest {
    private static final Path EXAMPLES = Path.of("..", "docs", "contexts");
    private static final ObjectMapper JSON = new ObjectMapper();

    private static String example(String name) throws IOException {
        return Files.readString(EXAMPLES.resolve(name + ".json"));
    }

    private static JsonSchema schema() throws IOException {
        return JsonSchemaFactory.getInstance(SpecVersion.VersionFlag.V202012)
                .getSchema(example("schema"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"v1-fluss", "v1-paimon", "v2-fluss"})
    void anExampleLoadsWholeAndFitsTheSchema(String name) throws IOException {
        JsonNode written =
                JSON.readTree(
                        ReadContexts.load(
                                        EXAMPLES.resolve(name + ".json")
                                                .toAbsolutePath()
                                                .normalize()
                                                .toString())
                                .toJson());
        assertThat(written).isEqualTo(JSON.readTree(example(name)));
        assertThat(schema().validate(written)).isEmpty();
    }

    @Test
    void theSchemaAndTheParserRequireTheSameFields() throws IOException {
        JsonNode root = JSON.readTree(example("v1-fluss"));
        for (String place :
                List.of(
                        "",
                        "/table",
                        "/schema",
                        "/schema/columns/0",
                        "/lake",
                        "/scope",
                        "/partitions/0/buckets/1")) {
            ObjectNode node = (ObjectNode) root.at(place);
            for (String field : CollectionUtil.iteratorToList(node.fieldNames())) {
                JsonNode value = node.remove(field);
                // That a bucket's baseline needs the lake is beyond the schema.
                if (!field.equals("lake")) {
                    assertThat(catchThrowable(() -> ReadContext.fromJson(root.toString())) == null)
                            .as("%s/%s is optional", place, field)
                            .isEqualTo(schema().validate(root).isEmpty());
                }
                node.set(field, value);
            }
        }
    }

    @Test
    void spellingAndUnknownFieldsChangeNothing() throws IOException {
        String text = example("v1-fluss");
        String reordered =
                text.replace("\"version\": 1,", "").replaceFirst("}\\s*$", ", \"version\": 1}");
        String extended = text.replaceAll("\\{(?!\"region)", "{\"later\": {\"x\": [1, null]}, ");
        assertThat(List.of("\uFEFF" + text, text.replace("\n", "\r\n"), reordered, extended))
                .map(ReadContext::fromJson)
                .containsOnly(ReadContext.fromJson(text));
    }

    static Stream<Arguments> badFiles() throws IOException {
        String good = example("v1-fluss");
        return Stream.of(
                arguments("empty", ""),
                arguments("cut short", good.substring(0, 300)),
                arguments("not valid JSON", "PAR1"),
                arguments("not a JSON object", "[]"),
                arguments("not valid JSON", good + "x"),
                arguments("version 3", good.replace("\"version\": 1", "\"version\": 3")),
                arguments(
                        "only for a log table",
                        good.replace("\"version\": 1", "\"version\": 2")
                                .replace("\"snapshot_id\"", "\"until\": 5, \"snapshot_id\"")),
                arguments("'kind'", good.replace("\"fluss\"", "\"iceberg\"")),
                arguments("baseline", good.replace("\"none\"", "\"cache\"")),
                arguments("reversed range", good.replace("480", "119")),
                arguments(
                        "lacks bucket 3",
                        good.replace("      \"bucket_count\": 3", "\"bucket_count\": 4")),
                arguments("repeats bucket 1", good.replace("\"bucket\": 2", "\"bucket\": 1")),
                arguments("whole number", good.replace("480", "4.5")),
                arguments("whole number", good.replace("480", "99999999999999999999")),
                arguments("repeats a field", good.replace("\"id\": 7", "\"id\": 7, \"id\": 8")),
                arguments(
                        "not a type",
                        good.replace("DECIMAL(15, 2)", "RAW('java.lang.Object', 'AA==')")),
                arguments("not a type", good.replace("DECIMAL(15, 2)", "ARRAY<".repeat(9000))),
                arguments("deeper than 32", "{\"a\":".repeat(100_000)),
                arguments("larger than 64 MiB", " ".repeat(64 << 20) + "{}"),
                arguments("more than 4000000 values", "[" + "0,".repeat(4_000_000) + "0]"));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("badFiles")
    void aBadFileIsRefusedWithItsNameAndTheCause(
            String cause, String content, @TempDir Path directory) throws IOException {
        String file = Files.writeString(directory.resolve("context.json"), content).toString();
        assertThatThrownBy(() -> ReadContexts.load(file))
                .isInstanceOf(LakeseamException.class)
                .hasMessageContainingAll(file, cause);
    }

    @Test
    void savingLeavesOnlyTheWholeFile(@TempDir Path directory) throws IOException {
        ReadContext context = ReadContext.fromJson(example("v1-fluss"));
        Path file = directory.resolve("new").resolve("context.json");
        ReadContexts.save(context, file.toUri().toString());
        assertThat(file.getParent().toFile().list()).containsExactly("context.json");
        assertThat(ReadContexts.load(file.toString())).isEqualTo(context);
    }
}
