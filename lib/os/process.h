/* A child process that cannot be mistaken for a later one with the same id. One thread uses each
 * record. These functions change errno, and waiting is a cancellation point. */
#ifndef TN_OS_PROCESS_H
#define TN_OS_PROCESS_H

#include "os/base.h"

struct tn_os_child {
    pid_t pid;    /* 0 once it is forgotten */
    pid_t parent; /* the process that made this record; after a fork, the copy means nothing */
    int timer;    /* see process.c; negative if the kernel refused one */
};

/* Begins to follow the process that has the id now. That holds a little of the kernel's memory,
 * until one of the next two functions finds the process gone. */
struct tn_os_child tn_os_child_follow(pid_t pid);

/* Reaps the process if it has ended. One that is not the caller's child does not count as running.
 */
bool tn_os_child_is_running(struct tn_os_child *child);

/* Waits for the process to end, and reaps it. */
void tn_os_child_wait(struct tn_os_child *child);

/* Sends a signal if the process is running. */
void tn_os_child_signal(struct tn_os_child *child, int number);

#endif
