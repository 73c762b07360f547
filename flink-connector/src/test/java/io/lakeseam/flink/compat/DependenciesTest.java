package io.lakeseam.flink.compat;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.LakeseamException;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A missing or untested jar is named. */
class DependenciesTest {
    @ParameterizedTest
    @CsvSource({
        "org.apache.fluss, fluss-client-0.9.1",
        "org.apache.paimon, paimon-flink-" + Line.FLINK + "-" + Line.PAIMON,
        "org.apache.hadoop, hadoop-client-runtime-3.3.6"
    })
    void whenItIsMissing(String hidden, String jar) {
        ClassLoader loader =
                new ClassLoader(getClass().getClassLoader()) {
                    @Override
                    protected Class<?> loadClass(String name, boolean resolve)
                            throws ClassNotFoundException {
                        if (name.startsWith(hidden)) {
                            throw new ClassNotFoundException(name);
                        }
                        return super.loadClass(name, resolve);
                    }
                };
        assertThatThrownBy(() -> Dependencies.check(loader))
                .isInstanceOf(LakeseamException.class)
                .hasMessageContaining(jar);
    }

    @Test
    void whenItIsAnotherVersion() {
        ClassLoader loader =
                new ClassLoader(getClass().getClassLoader()) {
                    @Override
                    public InputStream getResourceAsStream(String name) {
                        return name.contains("paimon")
                                ? new ByteArrayInputStream("version=1.2.0".getBytes(UTF_8))
                                : super.getResourceAsStream(name);
                    }
                };
        assertThatThrownBy(() -> Dependencies.check(loader))
                .hasMessageContainingAll(
                        "paimon-flink-" + Line.FLINK + "-" + Line.PAIMON + ".jar", "1.2.0");
    }

    @Test
    void theJarOfTheOtherLine() {
        boolean first = Line.FLINK.equals("1.20");
        Dependencies.checkFlink(Line.FLINK + ".3");

        assertThatThrownBy(() -> Dependencies.checkFlink(first ? "2.2.0" : "1.20.3"))
                .hasMessageContainingAll(
                        "jar for Flink " + Line.FLINK,
                        first ? "lakeseam-flink-2.2" : "lakeseam-flink-1.20");
    }
}
