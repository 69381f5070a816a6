// Tries the flags and the corners of system calls, in its working directory. Any Linux prints the same.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define SHOW(call) show(#call, (errno = 0, (long)(call)))

static long show(const char *call, long result) {
    printf("%s = %ld, %d\n", call, result, result < 0 ? errno : 0);
    return result;
}

static int events(int descriptor) {
    struct pollfd request = {descriptor, POLLIN | POLLOUT | POLLRDHUP | POLLRDNORM};
    poll(&request, 1, 0);
    return request.revents;
}

static void files(void) {
    struct stat a, b;
    char bytes[32];
    int count, first = open("old", O_RDONLY), second = open("old", O_RDWR), path = open("old", O_PATH);
    SHOW(pwrite(second, "X", 1, 0)), SHOW(read(first, bytes, 1)), SHOW(bytes[0]);
    SHOW(ioctl(first, FIONREAD, &count)), SHOW(count);
    SHOW(read(path, bytes, 1));
    SHOW(lseek(first, 0, SEEK_HOLE));
    SHOW(lseek(first, 1 << 20, SEEK_DATA));
    SHOW(flock(first, LOCK_SH)), SHOW(flock(second, LOCK_SH));
    SHOW(flock(second, LOCK_EX | LOCK_NB));
    SHOW(close(first)), SHOW(flock(second, LOCK_EX | LOCK_NB));
    SHOW(futimens(second, (struct timespec[]){{0, UTIME_OMIT}, {12345, 6}})), SHOW(fstat(second, &a));
    SHOW(a.st_mtim.tv_sec), SHOW(a.st_mtim.tv_nsec);
    SHOW((rename("old", "new"), stat("new", &b), a.st_ino == b.st_ino));
    SHOW(fchown(second, 0, 0));
    SHOW(openat(second, "x", O_RDONLY));
    SHOW(open("locked", O_WRONLY));
    SHOW(open("link", O_RDONLY | O_NOFOLLOW));
    SHOW(open("link", O_WRONLY | O_CREAT | O_EXCL, 0666));
    SHOW((lstat("link", &a), S_ISLNK(a.st_mode)));
    SHOW(readlink("link", bytes, 0));
    SHOW((fstat(fileno(tmpfile()), &a), fstat(fileno(tmpfile()), &b), a.st_ino == b.st_ino));
    SHOW(syscall(SYS_getdents64, open(".", O_RDONLY), bytes, 8));
    SHOW(syscall(SYS_fstat, 0, 0));
    SHOW(mmap(0, 4096, PROT_READ, 0, second, 0));
    SHOW(mmap(0, 4096, PROT_READ, MAP_PRIVATE, open(".", O_RDONLY), 0));
    SHOW(munmap(bytes - (long)bytes % 4096, 0));
    char *shared = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, second, 0);
    close(second), shared[1] = 'Y';
}

static void pipes(void) {
    struct stat status;
    char bytes[8];
    int ends[2];
    signal(SIGPIPE, SIG_IGN);
    SHOW(pipe2(ends, O_CLOEXEC | O_NONBLOCK)), SHOW(fcntl(ends[1], F_GETFD));
    SHOW(pread(ends[0], bytes, 1, 0));
    SHOW(fsync(ends[0]));
    SHOW((close(ends[0]), events(ends[1])));
    SHOW(write(ends[1], "", 0));
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    SHOW((fstat(ends[0], &status), S_ISSOCK(status.st_mode)));
    SHOW(write(ends[0], "abc", 3)), SHOW(recv(ends[1], bytes, 8, MSG_PEEK));
    SHOW(shutdown(ends[0], SHUT_WR)), SHOW(events(ends[1]));
    SHOW(recv(ends[1], bytes, 8, MSG_WAITALL));
    SHOW(read(ends[1], bytes, 8));
    SHOW(write(ends[0], "d", 1));
    SHOW(recv(ends[0], bytes, 8, MSG_DONTWAIT));
    SHOW(write(ends[1], "e", 1)), SHOW(close(ends[0]));
    SHOW(read(ends[1], bytes, 8));
    SHOW(eventfd_write(eventfd(0, 0), -1));
    SHOW(eventfd(0, 4));
    SHOW(timerfd_create(CLOCK_PROCESS_CPUTIME_ID, 0));
    int epoll = epoll_create1(0);
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, epoll, &(struct epoll_event){EPOLLIN}));
}

static volatile int order;
static void note(int number, siginfo_t *info, void *context) { order = 10 * order + info->si_value.sival_int; }

static void signals(void) {
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO};
    sigset_t all, set;
    siginfo_t info;
    timer_t timer;
    sigfillset(&all), sigprocmask(SIG_BLOCK, &all, &set);
    sigaction(SIGUSR1, &action, 0), sigaction(SIGRTMIN, &action, 0);
    for (int i = 1; i < 4; i++) sigqueue(getpid(), SIGRTMIN, (union sigval){i});
    SHOW((sigprocmask(SIG_SETMASK, &set, &all), order));
    SHOW(sigismember(&all, SIGKILL));
    sigprocmask(SIG_BLOCK, &all, 0), order = 0;
    for (int i = 1; i < 4; i++) sigqueue(getpid(), SIGUSR1, (union sigval){i});
    raise(SIGUSR2), signal(SIGUSR2, SIG_IGN), signal(SIGUSR2, SIG_DFL);
    SHOW((sigprocmask(SIG_SETMASK, &set, 0), order));
    SHOW(sigaction(SIGKILL, &action, 0));
    SHOW(sigprocmask(9, &all, 0));
    SHOW(sigaltstack(&(stack_t){&set, 0, 100}, 0));
    SHOW(kill(0x7ffffff0, 0));

    sigprocmask(SIG_BLOCK, &all, 0);
    timer_create(CLOCK_MONOTONIC, 0, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, 0);
    usleep(20000);
    SHOW(sigwaitinfo(&all, &info));
    SHOW(info.si_overrun >= 15 && timer_getoverrun(timer) == info.si_overrun);
    SHOW(setitimer(7, &(struct itimerval){0}, 0));
}

static void process(void) {
    struct rusage usage;
    struct timespec time;
    struct rlimit limit;
    cpu_set_t none = {0};
    clockid_t clock;
    SHOW(getrusage(RUSAGE_CHILDREN, &usage)), SHOW(usage.ru_utime.tv_usec);
    SHOW(getrusage(5, &usage));
    SHOW(pthread_getcpuclockid(pthread_self(), &clock)), SHOW(clock_gettime(clock, &time)), SHOW((time.tv_sec > 100));
    SHOW(clock_getres(99, &time));
    SHOW(sched_setaffinity(0, sizeof none, &none));
    SHOW(sched_get_priority_max(77));
    SHOW(setpriority(PRIO_PROCESS, 0, 19)), SHOW(getpriority(PRIO_PROCESS, 0));
    SHOW(setuid(getuid()));
    SHOW(setuid(0));
    SHOW((umask(027), umask(0)));
    SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 50})), SHOW(getrlimit(RLIMIT_NOFILE, &limit)), SHOW(limit.rlim_max);
    SHOW(dup(1));
    SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 51}));
}

int main(void) {
    files(), pipes(), signals(), process();
    return 7;
}
