/* Prints the folder that it is loaded from, which exists only for that moment. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

__attribute__((constructor)) static void report(void) {
    Dl_info self;
    struct stat status;
    if (!dladdr((void *)report, &self)) return;
    char *folder = dirname(strdup(self.dli_fname));
    if (stat(folder, &status) != 0) return;
    fprintf(stderr, "loaded from %s with mode %o\n", folder, (unsigned)status.st_mode & 0777);
}
