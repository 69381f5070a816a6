// Loads each library that its arguments name, calls the function named after it, and unloads it.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2) {
        void *library = dlopen(argv[i], RTLD_NOW);
        long (*function)(long) = dlsym(library, argv[i + 1]);
        printf("%s %ld\n", getenv("GREETING"), function(i));
        dlclose(library);
    }
    return 7;
}
