// Between bits and values, and between dense and strided memory.
#include "task.h"

ENTRY decode_all(const Task task) {
    FOR_ELEMENTS(i, task.count) task.values[i] = decode(load(task.bits, i, task.format.size), task.format);
}

ENTRY encode_all(const Task task) {
    FOR_ELEMENTS(i, task.count) store(task.bits, i, task.format.size, encode(task.values[i], task.format));
}

ENTRY round_all(const Task task) {
    FOR_ELEMENTS(i, task.count) task.values[i] = round_to(task.values[i], task.format);
}

// |x| times the rule's relative part, and 0 where x is not finite.
ENTRY magnitudes(const Task task) {
    FOR_ELEMENTS(i, task.count) {
        const double x = ((const double*)task.bits)[i];
        task.values[i] = is_finite(x) ? fabs(x) * task.rule.relative : 0;
    }
}

// Without dense bits, it stores `word` in every element.
ENTRY scatter(const Task task) {
    const int size = task.format.size;
    FOR_GROUPS(group, task.count) {
        const Segment& segment = task.segments[group];
        FOR_ELEMENTS(i, segment.size) {
            store(task.memory, locate(segment, i), size, task.bits ? load(task.bits, segment.start + i, size) : task.word);
        }
    }
}

ENTRY gather(const Task task) {
    const int size = task.format.size;
    FOR_GROUPS(group, task.count) {
        const Segment& segment = task.segments[group];
        FOR_ELEMENTS(i, segment.size) store(task.bits, segment.start + i, size, load(task.memory, locate(segment, i), size));
    }
}
