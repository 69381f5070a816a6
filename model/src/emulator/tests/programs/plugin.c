// A library, whose function gets its name from the macro NAME.
static __attribute__((noinline)) long hidden(long value) { return value * value + 1; }

long NAME(long value) { return hidden(value) + hidden(value + 1); }
