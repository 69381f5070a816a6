// Makes random calls on files and mappings in its working directory, and prints every answer.
// Its argument is the seed. It keeps to what Linux specifies, so any Linux must print the same.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096, SLOT = 4 * PAGE, SLOTS = 4, FIRST = 10, DESCRIPTORS = 4 };

#define SHOW(call) show(#call, (errno = 0, (long)(call)))
#define ONE_OF(...) ({ long all[] = {__VA_ARGS__}; all[below(sizeof all / sizeof *all)]; })

static unsigned long state;
static char *arena, buffer[3 * PAGE];
static sigjmp_buf faulted;

static long below(long limit) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % limit;
}

static long show(const char *call, long result) {
    printf("%s = %ld, %d\n", call, result, result < 0 ? errno : 0);
    return result;
}

static long checksum(const volatile char *bytes, long count) {
    unsigned sum = 0;
    for (long i = 0; i < count; i++) sum = sum * 31 + (unsigned char)bytes[i];
    return count < 0 ? count : sum;
}

static void on_fault(int number, siginfo_t *info, void *context) {
    siglongjmp(faulted, 100 * number + info->si_code);
}

static long describe(int result, struct stat *status) {
    long size = S_ISREG(status->st_mode) ? 2 * status->st_size + status->st_nlink : 0;
    return result < 0 ? result : size << 16 | status->st_mode;
}

static int is_directory(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode);
}

static void call_on_names(int descriptor) {
    static const char *names[] = {"a", "a", "b", "b", "old", "old", "d", "d/a", "d/../b", "a/", "d/."};
    const char *name = names[below(11)], *other = names[below(9)];
    long mode = ONE_OF(0666, 0666, 0666, 0755, 0600, 0444), flags = ONE_OF(O_RDONLY, O_WRONLY, O_RDWR, O_RDWR);
    flags |= ONE_OF(0, O_CREAT, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_DIRECTORY);
    flags |= ONE_OF(0, 0, 0, O_TRUNC, O_APPEND, O_CLOEXEC);
    long size = below(sizeof buffer);
    struct stat status = {0};
    struct dirent **entries;
    printf("%s %s %lo: ", name, other, mode);
    if (strchr(name, 0)[-1] == '/') flags &= ~O_CREAT;
    switch (below(14)) {
    case 0: SHOW(unlink(name)); break;
    case 1: SHOW(mkdir("d", 0750)); break;
    case 2: SHOW(rmdir(name)); break;
    case 3: SHOW(chmod(name, strcmp(name, "d") && strcmp(name, "d/.") ? mode : mode | 0100)); break;
    case 4: SHOW(describe(stat(name, &status), &status)); break;
    case 5: SHOW(access(name, below(8))); break;
    case 6: SHOW(truncate(name, size)); break;
    case 7: SHOW(scandir(name, &entries, 0, 0)); break;
    case 8:
        if (stat(name, &status) == 0 && S_ISREG(status.st_mode) && strcmp(other, "d"))
            SHOW(renameat2(AT_FDCWD, name, AT_FDCWD, other, ONE_OF(0, 0, RENAME_NOREPLACE)));
        break;
    default:
        if (SHOW(open(name, flags, mode)) < 0) break;
        if (!is_directory(3)) SHOW(dup3(3, descriptor, flags & O_CLOEXEC));
        close(3);
    }
}

static void call_on_a_descriptor(int descriptor) {
    long offset = ONE_OF(0, PAGE, 2 * PAGE, 100, below(SLOT), -1);
    long size = ONE_OF(1, 100, PAGE, below(sizeof buffer));
    struct iovec halves[] = {{buffer, size / 2}, {buffer + size / 2, size - size / 2}};
    struct stat status = {0};
    for (long i = 0, byte = below(128); i < size; i++) buffer[i] = (byte + i / 7) % 128;
    printf("%d %ld %ld: ", descriptor, offset, size);
    switch (below(14)) {
    case 0: SHOW(write(descriptor, buffer, size)); break;
    case 1: SHOW(pwritev(descriptor, halves, 2, offset)); break;
    case 2: SHOW(checksum(buffer, readv(descriptor, halves, 2))); break;
    case 3: SHOW(checksum(buffer, pread(descriptor, buffer, size, offset))); break;
    case 4: SHOW(lseek(descriptor, offset, ONE_OF(SEEK_SET, SEEK_CUR, SEEK_END, 9))); break;
    case 5: SHOW(ftruncate(descriptor, offset)); break;
    case 6: SHOW(describe(fstat(descriptor, &status), &status)); break;
    case 7: SHOW(fcntl(descriptor, F_GETFD)), SHOW(fcntl(descriptor, F_GETFL) & (O_ACCMODE | O_APPEND | O_CREAT)); break;
    case 8: SHOW(fcntl(descriptor, F_SETFL, ONE_OF(0, O_APPEND))); break;
    case 9: SHOW(dup3(FIRST + below(DESCRIPTORS), descriptor, 0)); break;
    case 10: SHOW(fchmod(descriptor, 0640)); break;
    default: SHOW(pwrite(descriptor, buffer, size, offset));
    }
}

// Only the first slot is shared, so that no page of a file is shared twice. Whether a private mapping
// shows the stores to a shared one is unspecified, so a run has one kind or the other.
static void call_on_memory(int descriptor, int shares_files) {
    long slot = below(SLOTS), page = below(4), size = PAGE * (1 + below(4 - page)), offset = PAGE * below(3);
    long rights = ONE_OF(PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE, PROT_READ | PROT_WRITE);
    long kind = MAP_FIXED | (slot ? MAP_PRIVATE : MAP_SHARED), fault;
    char *at = arena + slot * SLOT + page * PAGE, *target = arena + SLOT * (1 + slot % 3);
    printf("%ld.%ld %ld %ld: ", slot, page, size, rights);
    switch (below(16)) {
    case 0: SHOW(munmap(at, size)); break;
    case 1: SHOW(mprotect(at, size, rights)); break;
    case 2: SHOW(madvise(at, size, ONE_OF(MADV_DONTNEED, MADV_DONTNEED, MADV_WILLNEED, 77))); break;
    case 3: SHOW(msync(at, size, MS_SYNC)); break;
    case 4: SHOW(mmap(at, size, rights, kind | MAP_ANONYMOUS, -1, 0) == at); break;
    case 5:
        if (slot && msync(at, PAGE, 0) == 0) SHOW(mremap(at, PAGE, size, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
        break;
    case 6: case 7: case 8:
        if (shares_files != (slot == 0)) break;
        munmap(arena + slot * SLOT, SLOT);
        SHOW(mmap(at, size, rights, kind, descriptor, offset) == at ? 0 : -1);
        break;
    case 9: case 10:
        if (!(fault = sigsetjmp(faulted, 1))) *(volatile char *)at = 128 + below(128);
        SHOW(fault);
        break;
    default:
        if ((fault = sigsetjmp(faulted, 1))) SHOW(fault);
        else SHOW(checksum(at, PAGE));
    }
}

int main(int argc, char **argv) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    int seed = state = atoi(argv[1]);
    sigaction(SIGSEGV, &action, 0), sigaction(SIGBUS, &action, 0);
    for (int descriptor = 3; descriptor < FIRST + DESCRIPTORS; descriptor++) close(descriptor);
    umask(seed % 3 ? 022 : 077);
    arena = mmap(0, SLOTS * SLOT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 2000; i++) {
        int descriptor = FIRST + below(DESCRIPTORS);
        switch (below(5)) {
        case 0: call_on_names(descriptor); break;
        case 1: call_on_a_descriptor(descriptor); break;
        default: call_on_memory(descriptor, seed % 2);
        }
    }
    return 7;
}
