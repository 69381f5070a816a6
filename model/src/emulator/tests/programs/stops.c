// Does what its argument names, each of which stops the emulator.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void *idle(void *argument) { return argument; }

static int recurse(int depth) {
    volatile char frame[100000];
    frame[0] = depth;
    return recurse(depth + 1) + frame[0];
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (!strcmp(argv[1], "abort")) abort();
    if (!strcmp(argv[1], "thread")) pthread_create(&thread, 0, idle, 0);
    if (!strcmp(argv[1], "fork")) fork();
    if (!strcmp(argv[1], "deadlock")) pthread_mutex_lock(&mutex), pthread_mutex_lock(&mutex);
    if (!strcmp(argv[1], "raise")) raise(SIGTERM);
    if (!strcmp(argv[1], "recurse")) recurse(0);
    if (!strcmp(argv[1], "socket")) socket(AF_UNIX, SOCK_STREAM, 0);
}
