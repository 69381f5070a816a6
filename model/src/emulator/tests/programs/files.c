// Makes, reads, lists and removes files in the empty directory that its argument names.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SHOW(expression) \
    (errno = 0, result = (long)(expression), printf("%s = %ld, %d\n", #expression, result, result < 0 ? errno : 0))

int main(int argc, char **argv) {
    long result;
    char line[4096] = "";
    struct stat status;
    SHOW(chdir(argv[1]));
    SHOW(mkdir("a", 0777));
    SHOW(mkdir("a", 0777));
    SHOW(mkdir("gone", 0777) + rmdir("gone"));
    SHOW(open("missing/file", O_WRONLY | O_CREAT, 0666));

    FILE *file = fopen("a/numbers", "w+");
    for (int i = 0; i < 30000; i++) fprintf(file, "%d\n", i);
    SHOW(fseek(file, -12, SEEK_END) + ftell(file));
    SHOW(fread(line, 1, 100, file));
    SHOW(fclose(file) + puts(line));
    SHOW(stat("a/../a/numbers", &status) + status.st_size + S_ISREG(status.st_mode));
    SHOW(stat("a/numbers/x", &status));
    SHOW(open("a/numbers", O_RDWR | O_CREAT | O_EXCL, 0666));
    SHOW(strcmp(strrchr(realpath("a/./numbers", line), '/'), "/numbers"));

    int descriptor = open("a/numbers", O_RDWR), copy = dup(descriptor);
    SHOW(((char *)mmap(0, 5000, PROT_READ, MAP_PRIVATE, descriptor, 8192))[4500]);
    SHOW(read(descriptor, line, 10) + lseek(copy, 0, SEEK_CUR));
    SHOW(ftruncate(copy, 20) + pwrite(copy, "end", 3, 40) + pread(descriptor, line, 100, 0));
    SHOW(writev(copy, (struct iovec[]){{"ab", 2}, {"cde", 3}}, 2));
    SHOW(close(copy) + close(descriptor));
    SHOW(read(descriptor, line, 1));

    SHOW(rename("a/numbers", "a/renamed"));
    SHOW(access("a/numbers", F_OK));
    SHOW(fputs("more", file = fopen("a/renamed", "a")) + fclose(file));
    SHOW(close(creat("a/brief", 0666)) + close(creat("a/empty", 0666)) + remove("a/brief"));
    SHOW(rmdir("a"));
    struct dirent **entries;
    for (int i = 0, count = scandir("a", &entries, 0, alphasort); i < count; i++) puts(entries[i]->d_name);

    file = tmpfile();
    SHOW((fputs("unnamed", file), rewind(file), puts(fgets(line, 100, file))));
    SHOW(write(open("/dev/null", O_WRONLY), line, 9) + read(open("/dev/urandom", O_RDONLY), line, 9));
    fflush(stdout);
    SHOW(freopen("redirected", "w", stdout) != 0);
    return 7;
}
