/* Small jobs on files and markers, for the tests. The first argument picks one by its first letter. */

enum { HERE = -100, WRITE = 01, CREATE = 0100, TRUNCATE = 01000, APPEND = 02000 };

#define MARK(n) __asm__ volatile(".word 0x7b | (" #n " << 25)" ::: "a0", "a1", "memory")
#define RESET MARK(0x40)
#define DUMP MARK(0x41)
#define WORK_BEGIN MARK(0x5a)
#define WORK_END MARK(0x5b)

__asm__(".globl _start\n.type _start, @function\n_start:\n"
        "  mv a0, sp\n  call start\n  li a7, 93\n  ecall\n.size _start, . - _start\n");

static long call(long number, long a, const void *b, long c, const void *d) {
    register long a0 __asm__("a0") = a, a1 __asm__("a1") = (long)b, a2 __asm__("a2") = c,
                     a3 __asm__("a3") = (long)d, a4 __asm__("a4") = 0, a7 __asm__("a7") = number;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a7) : "memory");
    return a0;
}

static char text[1 << 18];
static volatile unsigned long sum = 1;

static long open(const char *path, long flags) { return call(56, HERE, path, flags, (void *)0666); }
static long load(long file) { return call(63, file, text, sizeof text, 0); }

/* Three instructions a round. */
__attribute__((noinline)) static void spin(long rounds) {
    __asm__ volatile("1: nop\n addi %0, %0, -1\n bnez %0, 1b" : "+r"(rounds));
}

__attribute__((noinline)) static void divide(long rounds) {
    for (long i = 0; i < rounds; i++) sum = sum / (i | 3) + 1000003 * i;
}

/* Runs one of two loops, as the file's first byte says. Without the file it fails, after a while. */
static int choose(const char *path, int marks) {
    long length = load(open(path, 0));
    if (marks) WORK_BEGIN;
    if (length > 0 && text[0] == '2') divide(2000); else spin(5000);
    if (marks) WORK_END;
    return length < 0 ? 3 : 0;
}

int start(long *stack) {
    char **word = (char **)stack + 2;
    const char *path = word[0] && word[1] ? word[1] : "n.txt";
    long length;
    switch (word[0] ? word[0][0] : 'c') {
    case 'c': /* choose [FILE] */
        return choose(path, 0);
    case 'b': /* between-markers [FILE] */
        return choose(path, 1);
    case 'm': /* move FROM TO … */
        for (; word[1]; word += 2)
            if (call(276, HERE, word[1], HERE, word[2])) return 1;
        return 0;
    case 'z': /* zip FROM TO: copies, and removes the original */
        length = load(open(path, 0));
        call(64, open(word[2], WRITE | CREATE | TRUNCATE), text, length, 0);
        return call(35, HERE, path, 0, 0) != 0;
    case 'l': /* log FILE: adds a line, and works longer if there are some */
        length = load(open(path, 0));
        spin(5000);
        if (length > 0) divide(500 * length);
        return call(64, open(path, WRITE | CREATE | APPEND), "run\n", 4, 0) != 4;
    case 'p': /* print FILE */
        return call(64, 1, text, load(open(path, 0)), 0) < 0;
    case 'r': /* reset-twice */
        RESET; spin(10000); RESET; spin(1000); DUMP;
        return 0;
    case 'w': /* work-twice */
        WORK_BEGIN; spin(100); WORK_END; divide(100); WORK_BEGIN; spin(10000); WORK_END;
        return 0;
    case 't': /* tail: ten intervals of 10k instructions, and a short, slow one */
        spin(33330); divide(60);
        return 0;
    case 'f': /* fault, after a while */
        spin(5000);
        return *(volatile int *)8;
    }
    return 2;
}
