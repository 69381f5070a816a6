// Memory, floats, time, signals and locks, printed so that every Linux gives the same text.
#define _GNU_SOURCE
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SHOW(expression) printf("%s = %ld\n", #expression, (long)(expression))

static __thread int local = 11;
static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }
static void once(void) { puts("once"); }
static void handler(int signal) { _exit(signal); }

static void memory(void) {
    int *numbers = 0, count = 0;
    for (int size = 4; size < 1 << 22; size *= 3)
        for (numbers = realloc(numbers, size * sizeof(int)); count < size; count++) numbers[count] = rand();
    qsort(numbers, 20000, sizeof(int), compare);
    SHOW(numbers[100] ^ numbers[count - 1]);
    free(numbers);
    SHOW(((char *)calloc(1, 1 << 26))[12345]);

    // Code that is written, run, and written again.
    unsigned *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (unsigned value = 1; value < 3; value++) {
        code[0] = 0x513 | value << 20, code[1] = 0x8067;
        __builtin___clear_cache(code, code + 2);
        SHOW(((int (*)(void))code)());
    }
    SHOW(madvise(code, 4096, MADV_DONTNEED) + code[0]);
    SHOW(munmap(code, 4096));
}

static void floats(void) {
    volatile double x = 0.7;
    printf("%.17g %a %e %Lf %f\n", sin(x), pow(x, 91), exp(-1030 * x), sqrtl(x), strtod("1e23", 0));
    int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (int i = 0; i < 4; i++) {
        fesetround(modes[i]), feclearexcept(FE_ALL_EXCEPT);
        printf("%a %a %ld ", x / 3, sqrtf(x), lrint(-x));
        SHOW(fetestexcept(FE_ALL_EXCEPT));
    }
}

static void clocks(void) {
    struct timespec before, after;
    struct timeval now;
    struct rusage usage;
    struct tms ticks;
    clock_gettime(CLOCK_MONOTONIC, &before), usleep(2000), clock_gettime(CLOCK_MONOTONIC, &after);
    SHOW((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 2000000);
    SHOW(time(0) > 1500000000 && clock() > 0 && times(&ticks) != -1);
    SHOW(gettimeofday(&now, 0) + getrusage(RUSAGE_SELF, &usage));
    fputs(ctime(&(time_t){86400}), stdout);
}

int main(int argc, char **argv) {
    setlocale(LC_ALL, "");
    memory(), floats(), clocks();

    sigjmp_buf jump;
    if (!sigsetjmp(jump, 1)) siglongjmp(jump, 1);
    SHOW(signal(SIGUSR1, handler) == SIG_DFL && signal(SIGUSR1, SIG_IGN) == handler);
    SHOW(raise(SIGUSR1) + alarm(100));

    pthread_once_t control = PTHREAD_ONCE_INIT;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_once(&control, once), pthread_mutex_lock(&mutex);
    SHOW(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){1, 0}));

    char bytes[4096];
    struct utsname system;
    SHOW(getrandom(bytes, 16, 0) + uname(&system) + local + argc + getchar() + isatty(1));
    SHOW(getcwd(bytes, sizeof bytes)[0] + sysconf(_SC_PAGESIZE));
    SHOW(sysconf(_SC_NPROCESSORS_ONLN) > 0 && sysconf(_SC_PHYS_PAGES) > 0);
    puts(system.machine);
    return 7;
}
