/* A preload behind the stand-in, with a dlsym and a puts of its own. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void *system_dlsym(void) { return dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"); }

/* Optimised, this jumps to the C library's, which so sees the caller's return address. */
void *dlsym(void *library, const char *name) {
    if (strcmp(name, "cublasSgemm_v2") == 0 || strcmp(name, "cublasCreate_v2") == 0) printf("saw %s\n", name);
    return ((__typeof__(&dlsym))system_dlsym())(library, name);
}

/* If the search for the next one started from the stand-in, it would find this one again. */
int puts(const char *line) {
    __typeof__(&puts) next = (__typeof__(&puts))dlsym(RTLD_NEXT, "puts");
    printf("relayed ");
    return next(line);
}
