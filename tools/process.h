/* A running process. It is only read: nothing attaches to it, signals it or stops it. */
#ifndef TOOLS_PROCESS_H
#define TOOLS_PROCESS_H

#include "heap/block.h"
#include "image.h"
#include "inspect/shares.h"

/* More would be wasted where pools are scattered, and fewer would cost a call for each large pool.
 */
constexpr unsigned PROCESS_PAGE_STATES = 128;

struct process {
    struct image image;
    pid_t task;   /* a thread of it that has not exited */
    int page_map; /* or -1 */

    /* A page where reads lie close together is copied whole, twice. Where the two copies agree,
     * they show the page as it was at one moment, between them. */
    uintptr_t last_address;
    bool has_page;
    char page[2][TN_PAGE_BYTES];

    /* The results of reads that were foreseen, in order. */
    struct tn_extent pair[2];
    size_t next_read;
    size_t read_count;
    size_t next_offset;
    char results[2 * TN_PAGE_BYTES];

    /* Entries of the kernel's page map. */
    uintptr_t first_state;
    size_t state_count;
    uint64_t states[PROCESS_PAGE_STATES];
};

/* Fails with a complaint. `name` is the process id as the user gave it. Close it either way. */
bool process_open(struct process *process, const char *name);
void process_close(struct process *process);

/* Drops whatever was read ahead, and returns the kernel's figures. */
struct tn_rollup process_begin_look(struct process *process);

#endif
