/* A library that check_library.py must refuse. It is never loaded. */
#include <signal.h>
#include <stdlib.h>

static __thread char arena[64] __attribute__((tls_model("initial-exec")));

void *malloc(size_t size) {
    return size <= sizeof arena ? arena : NULL;
}

int block_signals(const sigset_t *set) {
    return sigprocmask(SIG_BLOCK, set, NULL);
}
