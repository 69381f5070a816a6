/* A stack-machine interpreter, running a program that counts the steps of Collatz sequences.
   Check: the same count in C. */
#include "bench.h"

enum { LIMIT = 220 };
enum opcode { PUSH, LOAD, STORE, ADD, MULTIPLY, AND, SHIFT_RIGHT, LESS, JUMP, JUMP_IF_ZERO, HALT };
enum variable { START, X, STEPS };
enum label { NEXT_START = 0, TEST = 11, EVEN = 37, COUNT = 44, FINISHED = 53 };

static const u8 program[] = {
    [NEXT_START] = LOAD, START, PUSH, 1, ADD, STORE, START, LOAD, START, STORE, X,
    [TEST] = PUSH, 1, LOAD, X, LESS, JUMP_IF_ZERO, FINISHED,
    LOAD, X, PUSH, 1, AND, JUMP_IF_ZERO, EVEN,
    LOAD, X, PUSH, 3, MULTIPLY, PUSH, 1, ADD, STORE, X, JUMP, COUNT,
    [EVEN] = LOAD, X, PUSH, 1, SHIFT_RIGHT, STORE, X,
    [COUNT] = LOAD, STEPS, PUSH, 1, ADD, STORE, STEPS, JUMP, TEST,
    [FINISHED] = PUSH, LIMIT - 1, LOAD, START, LESS, JUMP_IF_ZERO, NEXT_START,
    LOAD, STEPS, HALT,
};

static u64 interpret(const u8 *code) {
    static u64 stack[16], variables[3];
    u64 *top = stack;
    for (const u8 *pc = code;;) {
        switch ((enum opcode)*pc++) {
        case PUSH: *++top = *pc++; break;
        case LOAD: *++top = variables[*pc++]; break;
        case STORE: variables[*pc++] = *top--; break;
        case ADD: top--, top[0] += top[1]; break;
        case MULTIPLY: top--, top[0] *= top[1]; break;
        case AND: top--, top[0] &= top[1]; break;
        case SHIFT_RIGHT: top--, top[0] >>= top[1]; break;
        case LESS: top--, top[0] = top[0] < top[1]; break;
        case JUMP: pc = code + *pc; break;
        case JUMP_IF_ZERO: pc = *top-- ? pc + 1 : code + *pc; break;
        case HALT: return *top;
        }
    }
}

static u64 check_steps(void) {
    u64 steps = 0;
    for (u64 start = 1; start <= LIMIT; start++)
        for (u64 x = start; x > 1; steps++)
            x = x % 2 ? 3 * x + 1 : x / 2;
    return steps;
}

int main(void) {
    u64 steps = interpret(program);
    return report("Collatz steps", steps, steps == check_steps());
}
