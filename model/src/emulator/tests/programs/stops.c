// Does what its argument names, each of which stops the emulator.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

static int recurse(int depth) {
    volatile char frame[100000];
    frame[0] = depth;
    return recurse(depth + 1) + frame[0];
}

int main(int argc, char **argv) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (!strcmp(argv[1], "abort")) abort();
    if (!strcmp(argv[1], "fork")) fork();
    if (!strcmp(argv[1], "deadlock")) pthread_mutex_lock(&mutex), pthread_mutex_lock(&mutex);
    if (!strcmp(argv[1], "raise")) raise(SIGTERM);
    if (!strcmp(argv[1], "recurse")) recurse(0);
    if (!strcmp(argv[1], "mount")) mount("", "", "", 0, 0);
}
