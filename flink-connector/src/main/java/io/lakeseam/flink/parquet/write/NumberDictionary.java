package io.lakeseam.flink.parquet.write;

/** A dictionary of numbers. An entry's hash is the number itself. */
final class NumberDictionary extends PageDictionary {
    private final int width;

    NumberDictionary(int maxBytes, int width) {
        super(maxBytes);
        this.width = width;
    }

    void replaceByIds(long[] values, int from, int to) {
        for (int i = from; i < to; i++) {
            values[i] = idOf(values[i]);
        }
    }

    long valueOf(long id) {
        return hashes[(int) id];
    }

    private int idOf(long value) {
        for (int at = home(value); ; at = (at + 1) & (slots.length - 1)) {
            int id = slots[at] - 1;
            if (id < 0) {
                return added(at, value);
            }
            if (hashes[id] == value) {
                return id;
            }
        }
    }

    @Override
    int plainBytes() {
        return size * width;
    }

    @Override
    void writeUsed(PageBuffer page) {
        page.putPlain(hashes, used(), width);
    }
}
