package io.lakeseam.flink.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.compat.PaimonCalls;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.hadoop.conf.ConfigRedactor;

/**
 * Finds the secrets in options, and hides them. An option is a secret by its key, or holds one in
 * its value, as a JDBC URL holds a password.
 */
@Internal
public final class Secrets {
    private static final String HIDDEN = GlobalConfiguration.HIDDEN_CONTENT;

    /** What the lists of Flink and Hadoop lack, in a key that is reduced to its letters. */
    private static final Pattern WORDS =
            Pattern.compile(
                    "passw(or)?d|pwd|passphrase|jaas|credential|authorization|signature|^sig$|azuresas"
                            + "|(access|account|encryption|private|api)key");

    private static final ConfigRedactor HADOOP =
            new ConfigRedactor(new org.apache.hadoop.conf.Configuration(false));

    /**
     * {@code //user:password@host}, and Oracle's {@code :user/password@host}. A port is no
     * password.
     */
    private static final Pattern LOGIN =
            Pattern.compile("(?://[^/:@\\s]*:(?!\\d+/)|^jdbc:oracle:\\w+:[^/:@\\s]*/)([^?\\s]+)@");

    /**
     * A named value in a URL's query, in a list of properties or in a JAAS line. Within a query
     * only an ampersand ends it.
     */
    private static final Pattern PAIR =
            Pattern.compile(
                    "(?<=[?&])(?<name>[\\w.-]++)=(?=(?<query>[^&]*))"
                            + "|(?<![\\w.-])(?<key>[\\w.-]++)\\s*=\\s*(?=\"(?<quoted>[^\"]*)\"|'(?<single>[^']*)'|\\{(?<braced>[^}]*)}|(?<plain>[^;]*))");

    private Secrets() {}

    /** Whether an option is a secret, or holds one. */
    public static boolean areIn(Map.Entry<String, String> option) {
        return !find(option.getKey(), option.getValue()).isEmpty();
    }

    /** An option's value as it may be shown. */
    public static String hide(String key, String value) {
        return replace(value, find(key, value));
    }

    /** A text from another library, without any secret of the options. */
    static String hide(String text, Map<String, String> options) {
        Set<String> secrets = new HashSet<>();
        options.forEach((key, value) -> secrets.addAll(find(key, value)));
        return replace(text, secrets);
    }

    /** The longest goes first, since one secret may be a part of another. */
    private static String replace(String text, Set<String> secrets) {
        List<String> ordered = new ArrayList<>(secrets);
        ordered.sort(Comparator.comparingInt(String::length).reversed());
        String clean = text;
        for (String secret : ordered) {
            clean = clean.replace(secret, HIDDEN);
        }
        return clean;
    }

    private static Set<String> find(String key, @Nullable String value) {
        Set<String> found = new HashSet<>();
        if (value == null) {
            return found;
        }
        if (isSecret(key)) {
            found.add(value);
        }
        LOGIN.matcher(value).results().forEach(login -> addWithDecoded(login.group(1), found));
        Matcher pair = PAIR.matcher(value);
        while (pair.find()) {
            if (isSecret(requireNonNullElse(pair.group("name"), pair.group("key")))) {
                Stream.of("query", "quoted", "single", "braced", "plain")
                        .map(pair::group)
                        .filter(Objects::nonNull)
                        .forEach(secret -> addWithDecoded(secret, found));
            }
        }
        found.remove("");
        return found;
    }

    /** A driver may quote a URL's password after it has decoded it. */
    private static void addWithDecoded(String secret, Set<String> found) {
        found.add(secret);
        if (secret.matches("([^%]|%\\p{XDigit}{2})*+")) {
            found.add(URLDecoder.decode(secret, UTF_8));
        }
    }

    /** A column's name within a key says nothing of the value, and nor does what follows a #. */
    private static boolean isSecret(String key) {
        if (key.matches("((fluss|paimon)\\.)?(fields|file-index)\\..*")) {
            return false;
        }
        String name = key.replaceFirst("#.*", "");
        String letters = name.toLowerCase(Locale.ROOT).replaceAll("[^a-z]", "");
        return GlobalConfiguration.isSensitive(name)
                || !HADOOP.redact(name, "").isEmpty()
                || PaimonCalls.isSecret(name)
                || WORDS.matcher(letters).find();
    }
}
