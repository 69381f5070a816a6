/* A compiler pass over SSA code: constant folding, identities, known bits and value numbering.
   Like a template, the pass is instantiated for each operator and integer width, so its hot code
   is far larger than an instruction cache and spans more pages than a TLB holds.
   Check: a sample of the functions compute the same values before and after. */
#include "bench.h"

#define TEMPLATE static inline __attribute__((always_inline))

enum { FUNCTIONS = 220, ARGUMENTS = 4, CONSTANTS = 4, LEAVES = ARGUMENTS + CONSTANTS, SIZE = 128 };
enum { WIDTHS = 48, NARROWEST = 65 - WIDTHS, TABLE_BITS = 8 };
enum operator { ADD, SUB, MUL, AND, OR, XOR, AND_NOT, SHL, SHR, MIN, MAX, LESS, OPERATORS, ARGUMENT, CONSTANT };

/* Applies the operator to the low `width` bits of two earlier instructions' values. */
struct instruction { u8 operator, width, left, right; u64 constant, maybe_ones; };

static struct instruction before[SIZE], after[SIZE];
static u8 renamed[SIZE];
static u64 emitted, function;
static struct { u64 key, value; } numbering[1 << TABLE_BITS];

TEMPLATE u64 low_bits(int width) { return ~0ul >> (64 - width); }

TEMPLATE u64 apply(enum operator operator, int width, u64 a, u64 b) {
    u64 mask = low_bits(width);
    a &= mask, b &= mask;
    switch (operator) {
    case ADD: return (a + b) & mask;
    case SUB: return (a - b) & mask;
    case MUL: return a * b & mask;
    case AND: return a & b;
    case OR: return a | b;
    case XOR: return a ^ b;
    case AND_NOT: return a & ~b;
    case SHL: return a << b % 16 & mask;
    case SHR: return a >> b % 16;
    case MIN: return a < b ? a : b;
    case MAX: return a < b ? b : a;
    default: return a < b;
    }
}

/* The bits that may be set in the result, given those that may be set in the operands. */
TEMPLATE u64 maybe_ones(enum operator operator, int width, u64 a, u64 b) {
    switch (operator) {
    case AND: return a & b;
    case OR: case XOR: case MIN: case MAX: return a | b;
    case AND_NOT: return a;
    case MUL: return a && b ? low_bits(width) : 0;
    case SHL: case SHR: return a ? low_bits(width) : 0;
    case LESS: return b != 0;
    default: return low_bits(width);
    }
}

TEMPLATE u64 emit_constant(u64 value) {
    after[emitted] = (struct instruction){CONSTANT, 64, 0, 0, value, value};
    return emitted++;
}

/* Returns an instruction in `after` that computes the result, and emits one only if it must. */
TEMPLATE u64 simplify(enum operator operator, int width, u64 left, u64 right) {
    int commutes = operator != SUB && operator != AND_NOT && operator != SHL && operator != SHR && operator != LESS;
    if (commutes && left < right) {
        u64 swap = left;
        left = right, right = swap;
    }
    const struct instruction *a = &after[left], *b = &after[right];
    if (a->operator == CONSTANT && b->operator == CONSTANT)
        return emit_constant(apply(operator, width, a->constant, b->constant));

    u64 mask = low_bits(width), ones = maybe_ones(operator, width, a->maybe_ones & mask, b->maybe_ones & mask);
    int cancels = operator == SUB || operator == XOR || operator == AND_NOT || operator == LESS;
    if (!ones || (cancels && left == right))
        return emit_constant(0);

    int idempotent = operator == AND || operator == OR || operator == MIN || operator == MAX;
    int zero_is_identity = operator != MUL && operator != AND && operator != MIN && operator != LESS;
    if (!(a->maybe_ones & ~mask) && ((idempotent && left == right) || (zero_is_identity && !(b->maybe_ones & mask))))
        return left;

    u64 key = function << 32 | operator << 24 | width << 16 | left << 8 | right, slot = hash(key, TABLE_BITS);
    if (numbering[slot].key == key)
        return numbering[slot].value;
    numbering[slot].key = key, numbering[slot].value = emitted;
    after[emitted] = (struct instruction){operator, width, left, right, 0, ones};
    return emitted++;
}

#define EIGHT(F, op, a, b, c, d, e, f, g, h) F(op, a) F(op, b) F(op, c) F(op, d) F(op, e) F(op, f) F(op, g) F(op, h)
#define EACH_WIDTH(F, op)                                                                     \
    EIGHT(F, op, 17, 18, 19, 20, 21, 22, 23, 24) EIGHT(F, op, 25, 26, 27, 28, 29, 30, 31, 32) \
    EIGHT(F, op, 33, 34, 35, 36, 37, 38, 39, 40) EIGHT(F, op, 41, 42, 43, 44, 45, 46, 47, 48) \
    EIGHT(F, op, 49, 50, 51, 52, 53, 54, 55, 56) EIGHT(F, op, 57, 58, 59, 60, 61, 62, 63, 64)
#define EACH_INSTANCE(F)                                                          \
    EACH_WIDTH(F, ADD) EACH_WIDTH(F, SUB) EACH_WIDTH(F, MUL) EACH_WIDTH(F, AND)   \
    EACH_WIDTH(F, OR) EACH_WIDTH(F, XOR) EACH_WIDTH(F, AND_NOT) EACH_WIDTH(F, SHL) \
    EACH_WIDTH(F, SHR) EACH_WIDTH(F, MIN) EACH_WIDTH(F, MAX) EACH_WIDTH(F, LESS)
#define DEFINE(op, width) \
    static u64 simplify_##op##_##width(u64 left, u64 right) { return simplify(op, width, left, right); }
#define LIST(op, width) [op][width - NARROWEST] = simplify_##op##_##width,

EACH_INSTANCE(DEFINE)
static u64 (*const instances[OPERATORS][WIDTHS])(u64, u64) = {EACH_INSTANCE(LIST)};

static void optimize(void) {
    for (emitted = 0; emitted < LEAVES; emitted++)
        after[emitted] = before[emitted], renamed[emitted] = emitted;
    for (int i = LEAVES; i < SIZE; i++) {
        const struct instruction *it = &before[i];
        renamed[i] = instances[it->operator][it->width - NARROWEST](renamed[it->left], renamed[it->right]);
    }
}

/* Each function is the one before, with new constants and an eighth of its instructions new. */
static void make_function(u64 *seed) {
    for (int i = 0; i < LEAVES; i++) {
        u64 value = i < ARGUMENTS ? ~0ul : random32(seed) >> below(seed, 40);
        before[i] = (struct instruction){i < ARGUMENTS ? ARGUMENT : CONSTANT, 64, 0, 0, value, value};
    }
    for (u64 i = LEAVES + function % 8; i < SIZE; i += function ? 8 : 1) {
        struct instruction *it = &before[i];
        it->operator = below(seed, OPERATORS), it->width = NARROWEST + below(seed, WIDTHS);
        it->left = below(seed, i), it->right = below(seed, i);
    }
}

static void check_evaluate(const struct instruction *code, u64 size, u64 *values) {
    for (u64 i = 0; i < size; i++, code++)
        values[i] = code->operator == ARGUMENT   ? hash(function + i, 64)
                    : code->operator == CONSTANT ? code->constant
                                                 : apply(code->operator, code->width, values[code->left], values[code->right]);
}

static int check(void) {
    static u64 expected[SIZE], found[SIZE];
    int right = 1;
    check_evaluate(before, SIZE, expected);
    check_evaluate(after, emitted, found);
    for (int i = 0; i < SIZE; i++)
        right &= found[renamed[i]] == expected[i];
    return right;
}

int main(void) {
    u64 seed = SEED, removed = 0;
    int right = 1;
    for (function = 0; function < FUNCTIONS; function++) {
        make_function(&seed);
        optimize();
        removed += SIZE - emitted;
        if (function % 16 == 15)
            right &= check();
    }
    return report("instructions removed", removed, right && removed);
}
