/* A library that misbehaves when loaded, in the way that the environment variable RUDENESS names. */
#define _GNU_SOURCE
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__
#include <dirent.h>
#include <sys/syscall.h>
#include <ucontext.h>

static volatile sig_atomic_t handled;

static void block_quit_on_return(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)info;
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGQUIT);
    handled = 1;
}

/* Does what sigprocmask does on macOS, and leaves every handler as it was. */
static void block_quit_everywhere(void) {
    struct sigaction action = {.sa_sigaction = block_quit_on_return, .sa_flags = SA_SIGINFO | SA_RESTART}, old;
    sigaction(SIGURG, &action, &old);
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *thread; (thread = readdir(threads));) {
        handled = 0;
        if (syscall(SYS_tgkill, getpid(), atoi(thread->d_name), SIGURG) != 0) continue;
        for (int waits = 0; !handled && waits < 5000; waits++) usleep(1000);
    }
    closedir(threads);
    sigaction(SIGURG, &old, NULL);
}
#else
static void block_quit_everywhere(void) {
    sigset_t quit;
    sigemptyset(&quit);
    sigaddset(&quit, SIGQUIT);
    sigprocmask(SIG_BLOCK, &quit, NULL);
}
#endif

static void block_on_this_thread(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static void flush_subnormals(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8000);
#else
    __asm__ volatile("msr fpcr, %0" : : "r"(1UL << 24));
#endif
}

static void ignore_an_exception(JavaVM *vm) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_6);
    (*env)->FindClass(env, "Absent");
    (*env)->NewStringUTF(env, "made with an exception pending");
    (*env)->ExceptionClear(env);
}

static void give_up(int number) {
    _exit(128 + number);
}

static int is(const char *rudeness) {
    const char *wanted = getenv("RUDENESS");
    return wanted && strcmp(wanted, rudeness) == 0;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    (void)reserved;
    static char stack[1 << 18];
    if (is("block-quit")) block_quit_everywhere();
    if (is("ignore-quit")) signal(SIGQUIT, SIG_IGN);
    if (is("reset-term")) signal(SIGTERM, SIG_DFL);
    if (is("take-faults")) {
        signal(SIGSEGV, give_up);
        signal(SIGBUS, give_up);
    }
    if (is("thread-mask")) block_on_this_thread();
    if (is("alternate-stack")) sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    if (is("flush-subnormals")) flush_subnormals();
    if (is("chdir") && chdir("/") != 0) return JNI_ERR;
    if (is("bad-jni")) ignore_an_exception(vm);
    return JNI_VERSION_1_6;
}
