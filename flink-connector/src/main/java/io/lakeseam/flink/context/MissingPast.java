package io.lakeseam.flink.context;

/**
 * Says what is gone that a past time needs. The search for the earliest time catches it, so it is
 * no error yet.
 */
final class MissingPast extends Exception {
    private static final long serialVersionUID = 1L;

    final String remedy;

    MissingPast(String cause, String remedy) {
        super(cause, null, false, false);
        this.remedy = remedy;
    }
}
