package io.lakeseam.flink.context;

/**
 * Says which data that a past time needs is gone. It is a checked exception, since the search for
 * the earliest time catches it and tries a later time.
 */
final class MissingPast extends Exception {
    private static final long serialVersionUID = 1L;

    final String remedy;

    MissingPast(String cause, String remedy) {
        super(cause, null, false, false);
        this.remedy = remedy;
    }
}
