#include "heap/central.h"

#include "heap/budget.h"
#include "heap/page_heap.h"

#include <pthread.h>

/* Half a MiB a class at most. Every parked block may pin a page of its own. */
enum { MAX_SLOTS = 32 };

/* All under `lock`. */
struct central_class {
    _Alignas(TN_CACHE_LINE_BYTES) pthread_mutex_t lock;
    struct tn_link *open_spans;      /* with unused blocks */
    struct tn_link *exhausted_spans; /* with none */
    size_t span_count;
    size_t used_blocks;   /* over all spans; those in slots count as used */
    unsigned slot_count;  /* paid for with credit */
    unsigned full_slots;  /* the first so many hold a batch */
    unsigned slot_misses; /* takers who found no batch, up to MAX_SLOTS; each earns a slot */
    struct tn_block *slots[MAX_SLOTS];
};

/* clang-format off */
#define CLASS {.lock = PTHREAD_MUTEX_INITIALIZER}
/* clang-format on */
static struct central_class classes[] = {CLASS, CLASS, CLASS, CLASS, CLASS, CLASS, CLASS, CLASS};
_Static_assert(sizeof classes / sizeof *classes == TN_CLASS_COUNT, "one for each size class");

static size_t slot_bytes(unsigned size_class)
{
    return (size_t)tn_central_batch_count(size_class) * tn_class_bytes[size_class];
}

static size_t blocks_per_span(unsigned size_class)
{
    return TN_PAGE_BYTES / tn_class_bytes[size_class];
}

/* Drops the lock meanwhile, since the page's first touch may fault. */
static bool add_span_locked(struct central_class *class, unsigned size_class)
{
    pthread_mutex_unlock(&class->lock);
    struct tn_span *const span = tn_pages_take(1, TN_SPAN_CUT, &(struct tn_page_request){0});
    if (span) {
        span->size_class = (uint8_t)size_class;
        span->used_blocks = 0;
        span->unused_blocks = NULL;
        for (size_t i = blocks_per_span(size_class); i-- > 0;) {
            struct tn_block *const block =
                (void *)(tn_span_start(span) + i * tn_class_bytes[size_class]);
            *block = (struct tn_block){.next = span->unused_blocks};
            span->unused_blocks = block;
        }
    }
    pthread_mutex_lock(&class->lock);
    if (!span)
        return false;
    tn_list_push(&class->open_spans, &span->link);
    class->span_count++;
    return true;
}

static struct tn_batch take_from_spans_locked(struct central_class *class, unsigned size_class,
                                              unsigned count)
{
    struct tn_batch batch = {0};
    struct tn_block **end = &batch.first;
    while (batch.count < count && (class->open_spans || add_span_locked(class, size_class))) {
        struct tn_span *const span = (struct tn_span *)class->open_spans;
        for (; batch.count < count && span->unused_blocks; batch.count++) {
            *end = span->unused_blocks;
            end = &span->unused_blocks->next;
            span->unused_blocks = *end;
            span->used_blocks++;
            class->used_blocks++;
        }
        if (!span->unused_blocks)
            tn_list_move(&class->exhausted_spans, &span->link);
    }
    *end = NULL;
    return batch;
}

/* Adds the spans that become wholly unused to `emptied`, for the page heap. */
static void give_to_spans_locked(struct central_class *class, struct tn_block *chain,
                                 struct tn_block **emptied)
{
    while (chain) {
        struct tn_block *const block = chain;
        struct tn_span *const span = tn_pages_span_of(block);
        chain = block->next;
        if (!span)
            continue;
        if (!span->unused_blocks)
            tn_list_move(&class->open_spans, &span->link);
        block->next = span->unused_blocks;
        span->unused_blocks = block;
        class->used_blocks--;
        if (--span->used_blocks == 0) {
            struct tn_block *const page = (void *)tn_span_start(span);
            tn_list_remove(&span->link);
            class->span_count--;
            page->next = *emptied;
            *emptied = page;
        }
    }
}

struct tn_batch tn_central_take(unsigned size_class, unsigned count)
{
    struct central_class *const class = &classes[size_class];
    const bool is_whole_batch = count == tn_central_batch_count(size_class);
    struct tn_batch batch;
    pthread_mutex_lock(&class->lock);
    if (is_whole_batch && class->full_slots > 0) {
        batch = (struct tn_batch){class->slots[--class->full_slots], count};
    } else {
        class->slot_misses += is_whole_batch && class->slot_misses < MAX_SLOTS;
        batch = take_from_spans_locked(class, size_class, count);
    }
    pthread_mutex_unlock(&class->lock);
    return batch;
}

static bool add_slot_locked(struct central_class *class, size_t bytes)
{
    if (class->slot_misses == 0 || class->slot_count == MAX_SLOTS || !tn_budget_grant(bytes, bytes))
        return false;
    class->slot_misses--;
    class->slot_count++;
    return true;
}

void tn_central_give(unsigned size_class, struct tn_batch batch)
{
    struct central_class *const class = &classes[size_class];
    struct tn_block *emptied = NULL;
    pthread_mutex_lock(&class->lock);
    if (batch.count == tn_central_batch_count(size_class) &&
        (class->full_slots < class->slot_count || add_slot_locked(class, slot_bytes(size_class))))
        class->slots[class->full_slots++] = batch.first;
    else
        give_to_spans_locked(class, batch.first, &emptied);
    pthread_mutex_unlock(&class->lock);
    tn_pages_give(emptied);
}

void tn_central_flush(void)
{
    struct tn_block *emptied = NULL;
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        struct central_class *const class = &classes[size_class];
        pthread_mutex_lock(&class->lock);
        while (class->full_slots > 0)
            give_to_spans_locked(class, class->slots[--class->full_slots], &emptied);
        tn_budget_repay(class->slot_count * slot_bytes(size_class));
        class->slot_count = class->slot_misses = 0;
        pthread_mutex_unlock(&class->lock);
    }
    tn_pages_give(emptied);
}

struct tn_central_totals tn_central_totals(void)
{
    struct tn_central_totals totals = {0};
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        struct central_class *const class = &classes[size_class];
        pthread_mutex_lock(&class->lock);
        totals.slot_bytes += class->full_slots * slot_bytes(size_class);
        totals.credit_bytes += class->slot_count * slot_bytes(size_class);
        totals.fragment_bytes +=
            class->span_count * TN_PAGE_BYTES - class->used_blocks * tn_class_bytes[size_class];
        pthread_mutex_unlock(&class->lock);
    }
    return totals;
}

static const char *verify_class(const struct central_class *class, unsigned size_class)
{
    size_t span_count = 0;
    size_t used_blocks = 0;
    const struct tn_link *const lists[] = {class->exhausted_spans, class->open_spans};
    for (size_t is_open = 0; is_open < 2; is_open++) {
        for (const struct tn_link *link = lists[is_open]; link; link = link->next) {
            const struct tn_span *const span = (const struct tn_span *)link;
            const size_t unused_blocks = tn_block_chain_length(span->unused_blocks);
            if (span->state != TN_SPAN_CUT || span->size_class != size_class ||
                (unused_blocks > 0) != is_open || span->used_blocks == 0)
                return "a cut span is on the wrong list";
            if (span->used_blocks + unused_blocks != blocks_per_span(size_class))
                return "a cut span's blocks do not add up";
            span_count++;
            used_blocks += span->used_blocks;
        }
    }
    for (unsigned slot = 0; slot < class->full_slots; slot++)
        if (slot >= class->slot_count ||
            tn_block_chain_length(class->slots[slot]) != tn_central_batch_count(size_class))
            return "a transfer slot is unpaid or holds no whole batch";
    const bool adds_up = span_count == class->span_count && used_blocks == class->used_blocks;
    return adds_up ? NULL : "a size class's totals are wrong";
}

const char *tn_central_verify(void)
{
    const char *fault = NULL;
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT && !fault; size_class++)
        fault = verify_class(&classes[size_class], size_class);
    return fault;
}
