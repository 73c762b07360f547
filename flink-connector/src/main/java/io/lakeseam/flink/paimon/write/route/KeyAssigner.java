package io.lakeseam.flink.paimon.write.route;

import io.lakeseam.flink.compat.PaimonHooks;
import java.util.Map;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.BucketAssigner;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.index.PartitionIndex;

/**
 * Asks one of Paimon's assigners for the buckets of many keys.
 *
 * <p>Paimon counts each new key in a map of boxed numbers, which takes longer than the lookup. So
 * once it has chosen a bucket for a new key, this gives that bucket the next new keys for as long
 * as it has room, as Paimon would, and counts them at once.
 */
final class KeyAssigner {
    private final BucketAssigner paimon;
    private final long bucketRows;
    private final boolean countsAtOnce;

    KeyAssigner(BucketAssigner paimon, CoreOptions options) {
        this.paimon = paimon;
        this.bucketRows = options.dynamicBucketTargetRowNum();
        // Under a limit, Paimon's choice depends on every bucket that it has given.
        this.countsAtOnce =
                paimon instanceof HashBucketAssigner && options.dynamicBucketMaxBuckets() < 0;
    }

    /** Replaces each key's hash with its bucket. */
    void assign(BinaryRow partition, int[] hashes) {
        for (int i = 0; i < hashes.length; ) {
            hashes[i] = paimon.assign(partition, hashes[i]);
            i =
                    countsAtOnce
                            ? fill(
                                    PaimonHooks.indexOf((HashBucketAssigner) paimon, partition),
                                    hashes,
                                    i + 1)
                            : i + 1;
        }
    }

    /** Returns the first key that is new, and for which the first open bucket has no room. */
    private int fill(PartitionIndex index, int[] hashes, int from) {
        Map.Entry<Integer, Long> open =
                index.nonFullBucketInformation.entrySet().stream().findFirst().orElse(null);
        int bucket = open == null ? 0 : open.getKey();
        long rows = open == null ? bucketRows : open.getValue();
        int i = from;
        for (; i < hashes.length; i++) {
            if (index.hash2Bucket.containsKey(hashes[i])) {
                hashes[i] = index.hash2Bucket.get(hashes[i]);
            } else if (rows < bucketRows) {
                index.hash2Bucket.put(hashes[i], (short) bucket);
                hashes[i] = bucket;
                rows++;
            } else {
                break;
            }
        }
        if (open != null) {
            open.setValue(rows);
        }
        return i;
    }

    void checkpoint(long identifier) {
        paimon.prepareCommit(identifier);
    }
}
