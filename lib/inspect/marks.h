/* A mark for each address that a walk has been to. */
#ifndef TN_INSPECT_MARKS_H
#define TN_INSPECT_MARKS_H

#include "os/base.h"
#include "text/scratch.h"

/* A small subtree is walked with no system call. */
constexpr unsigned TN_MARKS_FIRST_BITS = 6;

struct tn_mark {
    uintptr_t address; /* 0 in an empty place */
    size_t mark;
};

/* A hash table, at most half full. It cannot be moved. */
struct tn_marks {
    struct tn_mark *places;
    unsigned bits;
    size_t count;
    bool is_full; /* memory ran out, and further addresses go unmarked */
    struct tn_scratch scratch;
    struct tn_mark first_places[1U << TN_MARKS_FIRST_BITS];
};

void tn_marks_begin(struct tn_marks *marks);
void tn_marks_end(struct tn_marks *marks);

/* Marks a block's address, and returns the mark that it had, or 0. Neither argument is 0. */
size_t tn_marks_exchange(struct tn_marks *marks, uintptr_t address, size_t mark);

#endif
