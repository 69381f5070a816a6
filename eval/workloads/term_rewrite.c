/* Innermost rewriting of trees by pattern matching, with the rules of Peano arithmetic.
   Check: the normal form of fib(n) * m is the number that the machine computes. */
#include "bench.h"

enum { N = 13, M = 6, ARENA = 1 << 16 };

/* Rules are written in prefix form: 0, s (successor), f (Fibonacci), +, *, and the variables x and y. */
static const char *const sources[][2] = {
    {"+0y", "y"}, {"+sxy", "s+xy"}, {"*0y", "0"},   {"*sxy", "+y*xy"},
    {"f0", "0"},  {"fs0", "s0"},    {"fssx", "+fsxfx"},
};

struct term { u64 symbol; const struct term *left, *right; };
static struct { const struct term *pattern, *result; } rules[LENGTH(sources)];
static struct term arena[ARENA];
static u64 allocated, rewrites;

static const struct term *make(u64 symbol, const struct term *left, const struct term *right) {
    arena[allocated] = (struct term){symbol, left, right};
    return &arena[allocated++];
}

static inline int is_variable(const struct term *term) { return term->symbol >= 'x'; }

static const struct term *parse(const char **text) {
    u64 symbol = *(*text)++;
    int arity = symbol == '+' || symbol == '*' ? 2 : symbol == 's' || symbol == 'f';
    const struct term *left = arity > 0 ? parse(text) : 0;
    return make(symbol, left, arity > 1 ? parse(text) : 0);
}

static int match(const struct term *pattern, const struct term *term, const struct term **bindings) {
    if (!pattern)
        return 1;
    if (is_variable(pattern)) {
        bindings[pattern->symbol - 'x'] = term;
        return 1;
    }
    return pattern->symbol == term->symbol && match(pattern->left, term->left, bindings) &&
           match(pattern->right, term->right, bindings);
}

/* The normal form of `shape`, whose variables are bound to normal forms. */
static const struct term *normalize(const struct term *shape, const struct term *const *bindings) {
    if (is_variable(shape))
        return bindings[shape->symbol - 'x'];
    const struct term *left = shape->left ? normalize(shape->left, bindings) : 0;
    const struct term *right = shape->right ? normalize(shape->right, bindings) : 0;
    const struct term *term = make(shape->symbol, left, right), *matched[2];
    for (u64 i = 0; i < LENGTH(rules); i++)
        if (match(rules[i].pattern, term, matched)) {
            rewrites++;
            return normalize(rules[i].result, matched);
        }
    return term;
}

static const struct term *numeral(int n) { return n ? make('s', numeral(n - 1), 0) : make('0', 0, 0); }

static int check(const struct term *term) {
    u64 fib = 0, next = 1, value = 0;
    for (int i = 0; i < N; i++)
        next += fib, fib = next - fib;
    for (; term->symbol == 's'; term = term->left)
        value++;
    return term->symbol == '0' && value == fib * M;
}

int main(void) {
    for (u64 i = 0; i < LENGTH(rules); i++) {
        const char *pattern = sources[i][0], *result = sources[i][1];
        rules[i].pattern = parse(&pattern), rules[i].result = parse(&result);
    }
    const struct term *answer = normalize(make('*', make('f', numeral(N), 0), numeral(M)), 0);
    return report("rewrites", rewrites, check(answer));
}
