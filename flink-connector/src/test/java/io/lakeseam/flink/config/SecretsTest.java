package io.lakeseam.flink.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which options are secrets, and which parts of a value. */
class SecretsTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "s3.access-key",
                "s3.secret-key",
                "fs.oss.accessKeySecret",
                "fs.azure.account.key.x",
                "fs.azure.sas.x",
                "fs.s3a.server-side-encryption.key",
                "ssl.keystore.pass",
                "header.Authorization",
                "jdbc.password",
                "client.security.sasl.jaas.config",
                "token",
                "openai.api-key",
                "basic-auth.user-info"
            })
    void aSecretIsHiddenWhole(String key) {
        assertThat(Secrets.hide(key, "a b")).isEqualTo("******");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "bucket-key",
                "primary-key",
                "bucket.key",
                "fields.password.aggregate-function",
                "file-index.bloom-filter.token.fpp",
                "client.security.sasl.mechanism",
                "dynamic-bucket.assigner-parallelism",
                "commit.callback.#password.param"
            })
    void anotherOptionIsShown(String key) {
        assertThat(Secrets.hide(key, "jdbc:mysql://db:3306/a@b?user=me"))
                .isEqualTo("jdbc:mysql://db:3306/a@b?user=me");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "jdbc:mysql://db/x?user=me&password=%s&ssl=true",
                "jdbc:mysql://me:%s@db/x",
                "jdbc:sqlserver://db;user=me;Password={%s};x=1",
                "jdbc:oracle:thin:me/%s@db",
                "https://store/x?sv=1&sig=%s",
                "Login required username=\"me\" password=\"%s\";"
            })
    void aSecretWithinAValueIsHiddenAlone(String form) {
        assertThat(Secrets.hide("uri", String.format(form, "a;b@c")))
                .isEqualTo(String.format(form, "******"));
    }

    @Test
    void aPasswordMayHaveASlashOrAComma() {
        assertThat(Secrets.hide("uri", "jdbc:x://me:ab/cd@db/x"))
                .isEqualTo("jdbc:x://me:******@db/x");
        assertThat(Secrets.hide("uri", "jdbc:x://db;password=Ab,C d)e;x=1"))
                .isEqualTo("jdbc:x://db;password=******;x=1");
    }

    @Test
    void aTextLosesEachSecretInEitherSpelling() {
        Map<String, String> options =
                Map.of("uri", "jdbc:x://db;password=p%40ss", "token", "ab", "secret", "abc");

        assertThat(Secrets.hide("denied p@ss, p%40ss and abc", options))
                .isEqualTo("denied ******, ****** and ******");
    }
}
