/* Reads the state that a library must leave alone, and changes none of it. */
#define _GNU_SOURCE
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Only the first NSIG bits of a sigset_t mean anything. */
static unsigned long long bits(const sigset_t *set) {
    unsigned long long result = 0;
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(set, number) == 1) result |= 1ULL << (number - 1);
    }
    return result;
}

static unsigned long floating_point_control(void) {
#if defined(__x86_64__)
    unsigned sse;
    unsigned short x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    /* The low six bits are status flags, which any arithmetic may set. */
    return (unsigned long)x87 << 32 | (sse & ~0x3fu);
#else
    unsigned long control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
#endif
}

/* One "name=value" line for each piece of the process's state and the calling thread's. */
JNIEXPORT jstring JNICALL Java_Guest_snapshot(JNIEnv *env, jclass caller) {
    (void)caller;
    char *text, folder[4096];
    size_t size;
    FILE *out = open_memstream(&text, &size);

    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0) continue;
        /* glibc adds SA_RESTORER to whatever it installs. */
        unsigned flags = (unsigned)action.sa_flags & ~0x04000000u;
        fprintf(out, "signal %d=%p %x %llx\n", number, (void *)action.sa_handler, flags, bits(&action.sa_mask));
    }
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    fprintf(out, "mask=%llx\n", bits(&mask));
    stack_t stack;
    sigaltstack(NULL, &stack);
    fprintf(out, "alternate stack=%p\n", stack.ss_flags & SS_DISABLE ? NULL : stack.ss_sp);
    fprintf(out, "floating point=%lx\n", floating_point_control());
    fprintf(out, "working directory=%s\n", getcwd(folder, sizeof folder) ? folder : "?");

    fclose(out);
    jstring result = (*env)->NewStringUTF(env, text);
    free(text);
    return result;
}
