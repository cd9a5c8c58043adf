/* The tool of warm_tools.rs. EARLY is what its constructor does. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef EARLY
#define EARLY
#endif

void *volatile kept;
volatile long noted;
char **first_argv, **first_envp;
extern long *__libc_stack_end;

void *idle(void *unused) { return unused; }
void ignore(int signal) {}
void on_fork(void) { noted += 100; }
void farewell(void) { printf("farewell %ld\n", noted); }

__attribute__((constructor)) static void early(int argc, char **argv, char **envp) { EARLY; }

static void show_file(const char *path, const char *only) {
    FILE *file = fopen(path, "r");
    char *line = NULL;
    size_t room = 0;
    for (ssize_t size; (size = getline(&line, &room, file)) > 0;) {
        char start[7] = {0};
        memcpy(start, line, size < 6 ? size : 6);
        if (!only || strstr(only, start)) fwrite(line, 1, size, stdout);
    }
    fclose(file);
}

static void *signal_main_thread(void *thread) {
    return (void *)(long)pthread_kill(*(pthread_t *)thread, SIGWINCH);
}

static void describe(int argc, char **argv, char **envp) {
    char **entry = argv;
    while (*entry) printf("argument %s\n", *entry++);
    printf("%d, laid out: %d %d\n", argc, entry + 1 == envp, envp == environ);
    printf("%ld on the stack, kept: %d\n", ((long *)argv)[-1], first_argv == argv);
    printf("%ld above its end\n", (long *)argv - __libc_stack_end);
    for (entry = first_envp; *entry; entry++) printf("kept %s\n", *entry);
    for (entry = envp; *entry; entry++) printf("variable %s\n", *entry);
    for (unsigned long *pair = (unsigned long *)(entry + 1); *pair; pair += 2) printf("%lu ", *pair);
    printf("\n%s %s %s\n", program_invocation_name, program_invocation_short_name,
           (char *)getauxval(AT_EXECFN));
    printf("%s in %s\n", realpath("/proc/self/exe", NULL), getcwd(NULL, 0));
    show_file("/proc/self/cmdline", NULL);
    show_file("/proc/self/environ", NULL);
    show_file("/proc/self/limits", NULL);
    show_file("/proc/self/comm", NULL);
    show_file("/proc/self/status", "Umask: Thread SigPnd SigBlk SigIgn SigCgt NoNewP Seccom Tracer");
    show_file("/dev/stdin", NULL);

    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *found; (found = readdir(descriptors));)
        printf("%s:%x ", found->d_name, fcntl(atoi(found->d_name), F_GETFD));
    char parent[40];
    sprintf(parent, "/proc/%d/comm", getppid());
    show_file(parent, NULL);
    int death_signal;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    void *robust_list;
    size_t size;
    syscall(SYS_get_robust_list, 0, &robust_list, &size);
    printf("%d %d %d\n", death_signal, prctl(PR_GET_DUMPABLE), robust_list != NULL);
    printf("leads a group: %d\n", getpgrp() == getpid());

    pthread_t self = pthread_self(), other;
    void *refused;
    pthread_create(&other, NULL, signal_main_thread, &self);
    pthread_join(other, &refused);
    void *frames[20];
    printf("signalled: %d, frames: %d\n", !refused, backtrace(frames, 20));
    fflush(stdout);
    dlopen(getenv("PLUGIN"), RTLD_NOW);
    fflush(stdout);
    system("env; ls /proc/self/fd");
}

int main(int argc, char **argv, char **envp) {
    int first_errno = errno;
    const char *task = argc > 1 ? argv[1] : "";
    if (!strcmp(task, "describe")) printf("errno %d\n", first_errno), describe(argc, argv, envp);
    if (!strcmp(task, "address")) printf("%p\n", &task);
    if (!strcmp(task, "exit")) return atoi(argv[2]);
    if (!strcmp(task, "raise")) raise(atoi(argv[2]));
    if (!strcmp(task, "run")) return system(argv[2]) != 0;
    return 0;
}
