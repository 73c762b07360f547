package io.lakeseam.flink.parquet.write;

import static java.util.Objects.requireNonNullElse;

import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.options.Options;
import org.apache.paimon.shade.org.apache.parquet.column.ParquetProperties;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetOutputFormat;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetWriter;
import org.apache.paimon.shade.org.apache.parquet.hadoop.codec.ZstandardCodec;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.CompressionCodecName;

/** The table's Parquet options, with the defaults of Paimon's own writer. */
@Internal
public final class EncoderSettings {
    private static final String CODEC = "parquet.compression";
    private static final Set<String> KNOWN =
            Set.of(
                    ParquetOutputFormat.BLOCK_SIZE,
                    ParquetOutputFormat.PAGE_SIZE,
                    ParquetOutputFormat.PAGE_ROW_COUNT_LIMIT,
                    ParquetOutputFormat.DICTIONARY_PAGE_SIZE,
                    ParquetOutputFormat.ENABLE_DICTIONARY,
                    ParquetOutputFormat.WRITER_VERSION,
                    CODEC,
                    ZstandardCodec.PARQUET_COMPRESS_ZSTD_LEVEL);

    final long rowGroupBytes;
    final int pageBytes;
    final int pageRows;

    /** 0 if dictionaries are off. */
    final int dictionaryBytes;

    final int zstdLevel;

    /** The name of the table's folder, for errors. */
    final String table;

    /** Whether the pages are of version 2. Their values are still plain or in a dictionary. */
    final boolean version2;

    private final @Nullable String codec;

    public EncoderSettings(Options options) {
        long block =
                options.getLong(ParquetOutputFormat.BLOCK_SIZE, ParquetWriter.DEFAULT_BLOCK_SIZE);
        this.rowGroupBytes =
                options.getOptional(CoreOptions.FILE_BLOCK_SIZE)
                        .map(size -> size.getBytes())
                        .orElse(block);
        this.pageBytes =
                options.getInteger(
                        ParquetOutputFormat.PAGE_SIZE, ParquetProperties.DEFAULT_PAGE_SIZE);
        this.pageRows =
                options.getInteger(
                        ParquetOutputFormat.PAGE_ROW_COUNT_LIMIT,
                        ParquetProperties.DEFAULT_PAGE_ROW_COUNT_LIMIT);
        this.dictionaryBytes =
                options.getBoolean(ParquetOutputFormat.ENABLE_DICTIONARY, true)
                        ? options.getInteger(
                                ParquetOutputFormat.DICTIONARY_PAGE_SIZE,
                                ParquetProperties.DEFAULT_DICTIONARY_PAGE_SIZE)
                        : 0;
        this.zstdLevel =
                options.getInteger(
                        ZstandardCodec.PARQUET_COMPRESS_ZSTD_LEVEL,
                        options.get(CoreOptions.FILE_COMPRESSION_ZSTD_LEVEL));
        this.codec = options.get(CODEC);
        this.table = options.getString(CoreOptions.PATH.key(), "").replaceFirst("(?s).*/", "");
        this.version2 =
                ParquetProperties.WriterVersion.fromString(
                                options.getString(ParquetOutputFormat.WRITER_VERSION, "v1"))
                        == ParquetProperties.WriterVersion.PARQUET_2_0;
    }

    /** A Parquet option that only Paimon's own writer acts on, such as a bloom filter. */
    public static Optional<String> unsupported(Options options) {
        return options.keySet().stream()
                .filter(key -> key.startsWith("parquet.") && !KNOWN.contains(key))
                .sorted()
                .findFirst();
    }

    CompressionCodecName codec(String compression) {
        String name = requireNonNullElse(codec, compression);
        return name.equalsIgnoreCase("none")
                ? CompressionCodecName.UNCOMPRESSED
                : CompressionCodecName.fromConf(name);
    }
}
