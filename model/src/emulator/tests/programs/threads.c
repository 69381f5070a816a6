// Threads, pipes, timers and signals, printed so that every Linux gives the same text.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

static long result;
#define SHOW(expression) \
    (errno = 0, result = (long)(expression), printf("%s = %ld, %d\n", #expression, result, result < 0 ? errno : 0))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static __thread long own;
static long locked, atomic;
static volatile int flag, caught;
static int ends[2];
static char buffer[300000];
static sigjmp_buf recovery;

static pthread_t start(void *(*body)(void *), long argument) {
    pthread_t thread;
    pthread_create(&thread, 0, body, (void *)argument);
    return thread;
}

static long join(pthread_t thread) {
    void *value;
    pthread_join(thread, &value);
    return (long)value;
}

static void *count(void *step) {
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 5000; i++) {
        pthread_mutex_lock(&mutex), locked++, pthread_mutex_unlock(&mutex);
        __atomic_fetch_add(&atomic, 1, __ATOMIC_SEQ_CST), own += (long)step;
    }
    return (void *)own;
}

static void *set_flag(void *_) { return usleep(1000), flag = 1, _; }
static void *produce(void *size) { return write(ends[1], buffer, (long)size), close(ends[1]), size; }
static void *post(void *counter) { return usleep(1000), eventfd_write((long)counter, 5), counter; }
static void *read_pipe(void *_) { return (void *)read(ends[0], buffer, 1); }
static void note(int signal) { caught += signal; }
static void recover(int _, siginfo_t *info, void *context) { siglongjmp(recovery, (long)info->si_addr); }

static void threads(void) {
    pthread_barrier_init(&barrier, 0, 3);
    pthread_t a = start(count, 1), b = start(count, 2), c = start(count, 3);
    SHOW(join(a) + join(b) + join(c));
    SHOW(locked + atomic + own);
    a = start(set_flag, 0);
    while (!flag) continue;
    SHOW(join(a));
}

static void descriptors(void) {
    long total = 0, count;
    pipe(ends);
    pthread_t thread = start(produce, sizeof buffer);
    while ((count = read(ends[0], buffer, 7000)) > 0) total += count;
    SHOW(total + join(thread) + close(ends[0]));

    pipe2(ends, O_NONBLOCK);
    struct pollfd polled[] = {{ends[0], POLLIN}, {ends[1], POLLOUT}, {900}, {-1}};
    SHOW(read(ends[0], buffer, 1));
    SHOW(poll(polled, 1, 2));
    SHOW(poll(polled, 4, -1) * 1000 + polled[1].revents + polled[2].revents);
    fd_set set = {0};
    SHOW((FD_SET(ends[0], &set), select(ends[0] + 1, &set, 0, 0, &(struct timeval){0, 100})));
    SHOW(FD_ISSET(ends[0], &set));
    signal(SIGPIPE, SIG_IGN);
    SHOW((close(ends[0]), write(ends[1], "x", 1)));
    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) + send(ends[0], "ab", 2, 0));
    SHOW(recv(ends[1], buffer, 9, 0));

    int epoll = epoll_create1(0), counter = eventfd(0, 0), timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 77}};
    uint64_t value;
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &event));
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &event));
    for (int round = 0; round < 2; round++) {
        thread = start(post, counter);
        SHOW(epoll_wait(epoll, &event, 1, -1) ? event.data.u64 : 0);
        SHOW((join(thread), epoll_wait(epoll, &event, 1, 1)));
    }
    SHOW((eventfd_read(counter, &value), value));
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 2000000}}, 0);
    SHOW(read(timer, &value, 8) == 8 ? value : 0);
}

static void signals(void) {
    sigset_t set, none;
    sigemptyset(&none), sigemptyset(&set), sigaddset(&set, SIGUSR1);
    signal(SIGUSR1, note), signal(SIGALRM, note);
    SHOW((raise(SIGUSR1), caught));
    SHOW((sigprocmask(SIG_BLOCK, &set, 0), raise(SIGUSR1), caught));
    SHOW(sigsuspend(&none));
    SHOW((raise(SIGUSR1), sigwaitinfo(&set, 0)) + caught);
    sigprocmask(SIG_UNBLOCK, &set, 0);

    // A handler leaves the interrupted code's registers as they were.
    volatile double seed = 1.5;
    double kept = seed * 3;
    for (caught = 0, ualarm(1000, 0); !caught;) continue;
    SHOW(kept * 2 + caught);
    struct timespec left;
    SHOW((ualarm(100000, 0), nanosleep(&(struct timespec){50, 0}, &left)));
    SHOW(left.tv_sec > 40);

    pipe(ends);
    pthread_t thread = start(read_pipe, 0);
    usleep(2000), pthread_kill(thread, SIGUSR1), usleep(2000);
    SHOW((write(ends[1], "x", 1), join(thread)));
    thread = start(read_pipe, 0);
    SHOW((usleep(2000), pthread_cancel(thread), join(thread) == (long)PTHREAD_CANCELED));

    sigaltstack(&(stack_t){.ss_sp = buffer, .ss_size = sizeof buffer}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
    int address = sigsetjmp(recovery, 1);
    if (!address) *(volatile int *)24 = 1;
    SHOW(address);
}

int main(void) {
    threads(), descriptors(), signals();
    char *reserved = mmap(0, 1L << 32, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    SHOW(mprotect(reserved + (1L << 31), 4096, PROT_WRITE | PROT_READ));
    SHOW(++reserved[1L << 31]);
    SHOW(poll((struct pollfd[]){{0}, {1}, {2}}, 3, 0));
    return 7;
}
