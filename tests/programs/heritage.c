/* Prints what a program inherits from whoever starts it. */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        if (action.sa_handler == SIG_IGN) printf("ignores %d\n", number);
        if (sigismember(&blocked, number)) printf("blocks %d\n", number);
        if (sigismember(&pending, number)) printf("has pending %d\n", number);
    }
    for (int file = 0; file < 64; file++)
        if (fcntl(file, F_GETFD) >= 0) printf("has file %d\n", file);

    int is_subreaper;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    const int has_child = waitpid(-1, NULL, WNOHANG) >= 0 || errno != ECHILD;
    printf("subreaper %d, child %d\n", is_subreaper, has_child);
    printf("parent %d, group %d, session %d\n", getppid(), getpgrp(), getsid(0));
}
