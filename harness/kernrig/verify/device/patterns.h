// Test data as a pure function of seed and index. Exact operations only, so that every back end agrees.
#pragma once
#include "task.h"

// As Pattern in core/data.py.
enum Pattern {
    CONSTANT, UNIFORM, NORMAL, WHOLE, SIGNED_STEPS, FULL_MANTISSA, INDEX, COORDINATES, FINITE_BITS, SPECIAL,
    REPEATED_STEPS, CANCELLING_STEPS
};

INLINE double fraction(u64 random) { return double(i64(random >> 11)) * power_of_two(-53); }

INLINE i64 coordinate(const Segment& segment, i64 index, int wanted) {
    ROLLED for (int axis = int(segment.rank) - 1; axis > wanted; --axis) split_off(index, segment.shape[axis]);
    return wanted ? split_off(index, segment.shape[wanted]) : index;
}

// Cuts a line into `count` stretches, and picks one place in each. Over `turns` turns, it goes evenly round them.
INLINE bool is_picked(i64 place, i64 length, i64 count, u64 line, u64 seed, i64 turn = 0, i64 turns = 1) {
    i64 longest = length + count - 1, stretch = place;
    split_off(longest, count);
    const i64 within = split_off(stretch, longest), rest = length - stretch * longest;
    const i64 room = rest < longest ? rest : longest;
    i64 picked = i64(fraction(draw(~seed, line * count + stretch)) * double(room));
    if (turn) {
        i64 ahead = turns < room ? turn * room : turn;
        if (turns < room) split_off(ahead, turns);
        ahead += picked;
        picked = split_off(ahead, room);
    }
    return within == picked;
}

// Rows take turns, so that length / nonzeros of them use every place.
INLINE bool is_kept(const Segment& segment, i64 index, i64 nonzeros, u64 seed) {
    const i64 length = segment.shape[segment.rank - 1], place = split_off(index, length);
    return is_picked(place, length, nonzeros, segment.start, seed, index, segment.shape[0]);
}

INLINE double signed_step(u64 random, bool positive, const Fill& fill) {
    return (positive || random & 1 ? 1 : -1) * (1 + floor(fill.p * fraction(random))) * fill.q;
}

INLINE double paired_step(const Fill& fill, const Segment& segment, i64 index, u64 seed) {
    i64 row = index;
    const i64 column = split_off(row, segment.shape[1]), half = segment.shape[fill.axis] / 2;
    const i64 place = fill.axis ? column : row, line = fill.axis ? row : column;
    const bool cancels = fill.pattern == CANCELLING_STEPS, repeats = half <= place && place < 2 * half;
    if (repeats && !(cancels && is_picked(place - half, half, 8, segment.start + line, seed))) {
        // Reversed and rotated, so that no regular set of places is likely to hold both members of its pairs.
        i64 twin = (half * 3 / 8 | 1) + half - place;
        twin += twin < 0 ? half : twin >= half ? -half : 0;
        index += (twin - place) * (fill.axis ? 1 : segment.shape[1]);
    }
    return signed_step(draw(seed, segment.start + index), (line & 3) == 3, fill) * (cancels && repeats ? -1 : 1);
}

// The sum of twelve uniform numbers: unlike log and cos, it rounds the same way everywhere.
INLINE double bell(u64 random) {
    i64 sum = 0;
    for (int part = 0; part < 6; ++part) {
        const u64 two = draw(random, part);
        sum += (two >> 32) + (two & 0xffffffff);
    }
    return double(sum) * power_of_two(-32) - 6;
}

// Along `axis`, infinities and subnormals take turns: their product would depend on whether a kernel flushes.
INLINE u64 special(u64 random, const Fill& fill, const Segment& segment, i64 index, const Format& f) {
    const i64 turn = fill.axis < 0 ? -1 : coordinate(segment, index, int(fill.axis)) & 1;
    const u64 choice = mix(random);
    const double sign = choice & 1 ? -1 : 1;
    if (turn != 1 && fraction(choice) * fill.p < 1) {
        return encode(choice & 2 && f.encoding == IEEE ? sign * infinity() : not_a_number(), f);
    }
    switch (choice >> 2 & 15) {
        case 0: return encode(sign * 0.0, f);
        case 1: return encode(turn ? sign * fraction(random) * power_of_two(1 - f.bias) : sign, f);
        default: return encode(sign * fma(0.875, fraction(random), 0.125), f);
    }
}

INLINE u64 as_stored(u64 bits, const Format& f) {
    return f.encoding == INTEGER ? u64(sign_extend(bits, f.precision + 1)) : bits & (2 * sign_bit(f) - 1);
}

INLINE u64 make_element(const Fill& fill, const Segment& segment, i64 index, u64 seed, const Format& f) {
    if (fill.nonzeros && !is_kept(segment, index, fill.nonzeros, seed)) return 0;
    const u64 random = draw(seed, segment.start + index);
    const double unit = fraction(random), sign = random & 1 ? -1 : 1;
    double value = fill.p;
    switch (fill.pattern) {
        case UNIFORM: value = fma(fill.q - fill.p, unit, fill.p); break;
        case NORMAL: value = fma(fill.q, bell(random), fill.p); break;
        case WHOLE: value = fill.p + floor((fill.q - fill.p) * unit); break;
        case SIGNED_STEPS: value = signed_step(random, false, fill); break;
        case REPEATED_STEPS:
        case CANCELLING_STEPS: value = paired_step(fill, segment, index, seed); break;
        case FULL_MANTISSA:
            value = sign * (1 + unit) * fill.p * power_of_two(int(random >> 1 & 1023) * int(fill.q) >> 10);
            break;
        case INDEX: value = double(fill.axis < 0 ? index : coordinate(segment, index, int(fill.axis))); break;
        case COORDINATES: {
            const int width = 8 * f.size / int(segment.rank);
            u64 bits = 0;
            ROLLED for (int axis = int(segment.rank) - 1, shift = 0; axis >= 0 && width; --axis, shift += width) {
                bits |= (split_off(index, segment.shape[axis]) & ~0ull >> (64 - width)) << shift;
            }
            return as_stored(bits, f);
        }
        case FINITE_BITS: {
            // Zeros and subnormals would be too rare by chance.
            const u64 kind = mix(random) & 31, mantissa = (1ull << (f.precision - 1)) - 1;
            const u64 bits = as_stored(kind > 1 ? random : random & (sign_bit(f) | mantissa * kind), f);
            return is_finite(decode(bits, f)) ? bits : bits ^ sign_bit(f) >> 1;
        }
        case SPECIAL: return special(random, fill, segment, index, f);
    }
    return encode(value, f);
}
