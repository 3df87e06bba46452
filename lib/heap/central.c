#include "heap/central.h"

#include "heap/page_heap.h"
#include "heap/quota.h"
#include "os/lock.h"

/* Enough for a few threads that hand pools over. Every parked block may pin a page of its own. */
enum { MAX_SLOTS = 16 };

/* All under `lock`, though any thread may read the atomic fields. */
struct central_class {
    alignas(TN_CACHE_LINE_BYTES) struct tn_lock lock;
    struct tn_link *open_spans;      /* with unused blocks */
    struct tn_link *exhausted_spans; /* with none */
    _Atomic size_t span_count;
    _Atomic size_t used_blocks;   /* over all spans; those in slots count as used */
    _Atomic size_t parked_blocks; /* in the slots */
    _Atomic size_t quota_bytes;   /* covers the parked blocks */
    unsigned full_slots;          /* the first so many hold a batch */
    struct tn_batch slots[MAX_SLOTS];
};

static struct central_class classes[TN_CLASS_COUNT];

static size_t blocks_per_span(unsigned size_class)
{
    return TN_PAGE_BYTES / tn_class_bytes[size_class];
}

/* Drops the lock meanwhile, since the page's first touch may fault. */
static bool add_span_locked(struct central_class *class, unsigned size_class)
{
    tn_unlock(&class->lock);
    struct tn_span *const span = tn_pages_take(1, TN_SPAN_CUT, &(struct tn_page_request){});
    if (span) {
        span->size_class = (uint8_t)size_class;
        span->used_blocks = 0;
        span->unused_blocks = nullptr;
        for (size_t i = blocks_per_span(size_class); i-- > 0;) {
            struct tn_block *const block =
                (void *)(tn_span_start(span) + i * tn_class_bytes[size_class]);
            *block = (struct tn_block){.next = span->unused_blocks};
            span->unused_blocks = block;
        }
    }
    tn_lock(&class->lock);
    if (!span)
        return false;
    tn_list_push(&class->open_spans, &span->link);
    TN_ADD(class->span_count, 1);
    return true;
}

static struct tn_batch take_from_spans_locked(struct central_class *class, unsigned size_class,
                                              unsigned count)
{
    struct tn_batch batch = {};
    struct tn_block **end = &batch.first;
    while (batch.count < count && (class->open_spans || add_span_locked(class, size_class))) {
        struct tn_span *const span = (struct tn_span *)class->open_spans;
        for (; batch.count < count && span->unused_blocks; batch.count++) {
            *end = span->unused_blocks;
            end = &span->unused_blocks->next;
            span->unused_blocks = *end;
            span->used_blocks++;
            TN_ADD(class->used_blocks, 1);
        }
        if (!span->unused_blocks)
            tn_list_move(&class->exhausted_spans, &span->link);
    }
    *end = nullptr;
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
        if (!span->unused_blocks)
            tn_list_move(&class->open_spans, &span->link);
        block->next = span->unused_blocks;
        span->unused_blocks = block;
        TN_SUBTRACT(class->used_blocks, 1);
        if (--span->used_blocks == 0) {
            struct tn_block *const page = (void *)tn_span_start(span);
            tn_list_remove(&span->link);
            TN_SUBTRACT(class->span_count, 1);
            page->next = *emptied;
            *emptied = page;
        }
    }
}

struct tn_batch tn_central_take(unsigned size_class, unsigned count)
{
    struct central_class *const class = &classes[size_class];
    struct tn_batch batch;
    tn_lock(&class->lock);
    if (class->full_slots > 0) {
        struct tn_batch *const slot = &class->slots[class->full_slots - 1];
        batch = tn_batch_split(slot, count);
        class->full_slots -= slot->count == 0;
        TN_SUBTRACT(class->parked_blocks, batch.count);
    } else {
        batch = take_from_spans_locked(class, size_class, count);
    }
    tn_unlock(&class->lock);
    return batch;
}

static bool park_locked(struct central_class *class, unsigned size_class, struct tn_batch batch)
{
    const size_t blocks = TN_LOAD(class->parked_blocks) + batch.count;
    const size_t quota_bytes = TN_LOAD(class->quota_bytes);
    const size_t lacking = tn_excess(blocks * tn_class_bytes[size_class], quota_bytes);
    if (class->full_slots == MAX_SLOTS ||
        (lacking > 0 && !tn_quota_widen(quota_bytes, lacking, lacking)))
        return false;
    TN_STORE(class->quota_bytes, quota_bytes + lacking);
    TN_STORE(class->parked_blocks, blocks);
    class->slots[class->full_slots++] = batch;
    return true;
}

void tn_central_give(unsigned size_class, struct tn_batch batch)
{
    struct central_class *const class = &classes[size_class];
    struct tn_block *emptied = nullptr;
    tn_lock(&class->lock);
    if (!park_locked(class, size_class, batch))
        give_to_spans_locked(class, batch.first, &emptied);
    tn_unlock(&class->lock);
    tn_pages_give(emptied);
}

void tn_central_shed(void)
{
    struct tn_block *emptied = nullptr;
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        struct central_class *const class = &classes[size_class];
        tn_lock(&class->lock);
        while (class->full_slots > 0)
            give_to_spans_locked(class, class->slots[--class->full_slots].first, &emptied);
        TN_STORE(class->parked_blocks, 0);
        tn_budget_repay(atomic_exchange(&class->quota_bytes, 0));
        tn_unlock(&class->lock);
    }
    tn_pages_give(emptied);
}

const void *tn_central_books(size_t *bytes)
{
    *bytes = sizeof classes;
    return classes;
}

struct tn_central_totals tn_central_totals(void)
{
    return tn_central_totals_in(classes);
}

struct tn_central_totals tn_central_totals_in(const void *books)
{
    struct tn_central_totals totals = {};
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        const struct central_class *const class = (const struct central_class *)books + size_class;
        const size_t block_bytes = tn_class_bytes[size_class];
        totals.slot_bytes += TN_LOAD(class->parked_blocks) * block_bytes;
        totals.quota_bytes += TN_LOAD(class->quota_bytes);
        totals.fragment_bytes += tn_excess(TN_LOAD(class->span_count) * TN_PAGE_BYTES,
                                           TN_LOAD(class->used_blocks) * block_bytes);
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
    size_t parked_blocks = 0;
    for (unsigned slot = 0; slot < class->full_slots; slot++) {
        if (tn_block_chain_length(class->slots[slot].first) != class->slots[slot].count)
            return "a transfer slot's count is wrong";
        parked_blocks += class->slots[slot].count;
    }
    if (parked_blocks != class->parked_blocks ||
        parked_blocks * tn_class_bytes[size_class] > class->quota_bytes)
        return "the transfer slots exceed their quota, or their total is wrong";
    const bool adds_up = span_count == class->span_count && used_blocks == class->used_blocks;
    return adds_up ? nullptr : "a size class's totals are wrong";
}

const char *tn_central_verify(void)
{
    const char *fault = nullptr;
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT && !fault; size_class++)
        fault = verify_class(&classes[size_class], size_class);
    return fault;
}
