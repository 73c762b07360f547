package io.lakeseam.flink.source.split;

/** Some bytes of a split that is on its way to a reader. It is never in a checkpoint. */
final class SplitPiece implements LakeseamSplit {
    /** What follows a piece. */
    enum Next {
        MORE_OF_THE_SPLIT,
        ANOTHER_SPLIT,
        NOTHING
    }

    /** The whole split's id, since Flink waits for the watermark of each id that it has seen. */
    private final String splitId;

    final byte[] bytes;
    final Next next;

    SplitPiece(String splitId, byte[] bytes, Next next) {
        this.splitId = splitId;
        this.bytes = bytes;
        this.next = next;
    }

    @Override
    public String splitId() {
        return splitId;
    }

    @Override
    public long bytes() {
        return bytes.length;
    }
}
