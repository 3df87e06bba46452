/* Finding the span or block at an address, with no lock.
 *
 * A reader raises the count of pins, then loads a span's state. Whoever would unmap or move a span
 * stores a state that is not handed out, then reads the count. At least one sees the other. */
#ifndef TN_HEAP_LOOKUP_H
#define TN_HEAP_LOOKUP_H

#include "heap/span.h"

/* The handed-out span that contains `address`, or NULL. Any address may be asked about. Unless the
 * caller has the memory there, the span may be given back and its record reused at any time. */
struct tn_span *tn_pages_span_of(const void *address);

/* The block that contains `address`, on the same terms. It may be an unused one of a cut span. */
struct tn_block *tn_pages_block_of(const void *address);

/* While any thread has the heap pinned, memory that the two calls above have reported to it stays
 * readable, though it may be freed and read as zero. Pins nest, and never wait. They put off
 * unmapping, so a thread unpins before it trims. */
void tn_pages_pin(void);
void tn_pages_unpin(void);

/* Drops the pins of every thread but the caller. */
void tn_pages_after_fork_in_child(void);

/* If this is false, no reader can reach a span that had stopped being handed out before the call.
 */
bool tn_pages_are_pinned(void);

#endif
