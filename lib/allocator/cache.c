#include "allocator/cache.h"

#include "heap/heap.h"
#include "os/os.h"

/* An adaptive max_free starts at what a busy request loop turns over, and grows by what the thread
 * passes down and then takes again. Past the upper bound the page heap's lock costs little beside
 * the work of filling the nodes. */
#define FIRST_MAX_FREE_BYTES TN_MIB
#define LAST_MAX_FREE_BYTES (32 * TN_MIB)

/* Each block in a bin may pin a page, so bins stay short. */
enum { MAX_BATCHES_PER_BIN = 8 };

/* A full index passes down this share of its credit at once, to take the page heap's lock less. */
enum { EVICTIONS_PER_CREDIT = 8 };

/* A thread that is refused credit with less than this is starved: it cannot even keep a few blocks
 * of the largest size that pools grow by. */
#define STARVATION_BYTES (256 * TN_KIB)

/* Written with every thread stopped; read under the registry's lock. */
static bool is_max_free_set;
static size_t set_max_free_bytes;

/* Gets credit for `bytes` more in the index: from the budget, or else by evicting. */
static bool make_room(struct tn_cache *cache, size_t bytes, struct tn_block **evicted)
{
    struct tn_node_index *const index = &cache->index;
    const size_t max_free = cache->max_free - cache->bin_credit_bytes;
    if (tn_index_afford(index, bytes, max_free))
        return true;
    if (index->bytes + bytes <= max_free) {
        tn_budget_note_refusal();
        cache->is_starved |= tn_cache_credit_bytes(cache) + bytes < STARVATION_BYTES;
    }
    cache->overflow_bytes = tn_min(cache->overflow_bytes + bytes, LAST_MAX_FREE_BYTES);
    if (bytes > index->credit_bytes)
        return false;
    const size_t bytes_before = index->bytes;
    const size_t freed = tn_max(bytes, index->credit_bytes / EVICTIONS_PER_CREDIT);
    tn_index_evict(index, index->credit_bytes - freed, evicted);
    cache->overflow_bytes += tn_excess(bytes_before - index->bytes, bytes);
    return true;
}

/* Adds a batch to a bin's capacity, or what a small max_free allows. Bins get half of it at most.
 */
static void widen_bin(struct tn_cache *cache, unsigned size_class)
{
    struct tn_bin *const bin = &cache->bins[size_class];
    const size_t batch_count = tn_central_batch_count(size_class);
    const size_t allowed_bytes = tn_excess(cache->max_free / 2, cache->bin_credit_bytes);
    if (bin->capacity >= MAX_BATCHES_PER_BIN * batch_count)
        return;
    const unsigned count =
        (unsigned)tn_min(batch_count, allowed_bytes / tn_class_bytes[size_class]);
    const size_t bytes = (size_t)count * tn_class_bytes[size_class];
    struct tn_block *evicted = NULL;
    if (count == 0 || !make_room(cache, bytes, &evicted))
        return;
    cache->index.credit_bytes -= bytes;
    cache->bin_credit_bytes += bytes;
    bin->capacity += count;
    bin->vacancies += count;
    tn_pages_give(evicted);
}

static void spill_bin(struct tn_bin *bin, unsigned size_class)
{
    struct tn_batch blocks = {bin->first, bin->capacity - bin->vacancies};
    const struct tn_batch batch = tn_batch_split(&blocks, tn_central_batch_count(size_class));
    bin->first = blocks.first;
    bin->vacancies += batch.count;
    tn_central_give(size_class, batch);
}

struct tn_block *tn_cache_take_small(struct tn_cache *cache, unsigned size_class)
{
    struct tn_bin *const bin = &cache->bins[size_class];
    if (bin->first)
        return tn_cache_pop_small(cache, size_class);
    if (cache->is_cut_off)
        return tn_os_map(tn_class_bytes[size_class], 1);
    const unsigned batch_count = tn_central_batch_count(size_class);
    if (bin->capacity < batch_count)
        widen_bin(cache, size_class);
    const struct tn_batch batch =
        tn_central_take(size_class, (unsigned)tn_min(batch_count, bin->capacity + 1));
    if (batch.first) {
        bin->first = batch.first->next;
        bin->vacancies -= batch.count - 1;
    }
    return batch.first;
}

void tn_cache_give_small(struct tn_cache *cache, unsigned size_class, struct tn_block *block)
{
    struct tn_bin *const bin = &cache->bins[size_class];
    if (cache->is_cut_off)
        return;
    if (bin->vacancies == 0)
        widen_bin(cache, size_class);
    if (bin->vacancies == 0 && bin->first)
        spill_bin(bin, size_class);
    if (!tn_cache_push_small(cache, size_class, block)) {
        *block = (struct tn_block){0};
        tn_central_give(size_class, (struct tn_batch){block, 1});
    }
}

static struct tn_block *take_pages(struct tn_cache *cache, struct tn_node_request *request)
{
    if (cache->is_cut_off)
        return tn_os_map(request->bytes, 1);
    if (cache->is_adaptive) {
        const size_t retaken_bytes = tn_min(request->bytes, cache->overflow_bytes);
        cache->overflow_bytes -= retaken_bytes;
        cache->max_free = tn_min(cache->max_free + retaken_bytes, LAST_MAX_FREE_BYTES);
    }
    /* The budget judges what is in use by the credit that is out. */
    tn_index_repay_unused(&cache->index, FIRST_MAX_FREE_BYTES);
    const struct tn_span *const span =
        tn_pages_take(request->bytes >> TN_PAGE_SHIFT, TN_SPAN_WHOLE, &request->pages);
    request->is_from_heap = span != NULL;
    return span ? (void *)tn_span_start(span) : NULL;
}

tarn_memnode *tn_cache_take(struct tn_cache *cache, struct tn_node_request *request)
{
    const bool is_small = request->bytes < TN_PAGE_BYTES;
    tarn_memnode *node = is_small ? NULL : tn_index_take(&cache->index, request);
    if (node)
        return node;
    node = tn_node_of(is_small ? tn_cache_take_small(cache, tn_class_of(request->bytes))
                               : take_pages(cache, request));
    if (node)
        *node = (tarn_memnode){.marked_bytes = request->bytes};
    return node;
}

void tn_cache_give(struct tn_cache *cache, struct tn_block *chain)
{
    if (cache->is_cut_off)
        return;
    /* One visit to the page heap lets it join the nodes before it releases any. */
    struct tn_block *evicted = NULL;
    while ((chain = tn_cache_push_chain(cache, chain))) {
        struct tn_block *const block = chain;
        const size_t bytes = tn_node_bytes(tn_node_of(block));
        chain = block->next;
        if (bytes < TN_PAGE_BYTES)
            tn_cache_give_small(cache, tn_class_of(bytes), block);
        else if (!make_room(cache, bytes, &evicted) ||
                 !tn_index_push(&cache->index, tn_node_of(block)))
            tn_chain_push(&evicted, block);
    }
    tn_pages_give(evicted);
}

void tn_cache_shed(struct tn_cache *cache, size_t kept_bytes)
{
    if (cache->bin_credit_bytes > kept_bytes / 2) {
        tn_budget_repay(cache->bin_credit_bytes);
        cache->bin_credit_bytes = 0;
        for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
            struct tn_bin *const bin = &cache->bins[size_class];
            while (bin->first)
                spill_bin(bin, size_class);
            *bin = (struct tn_bin){0};
        }
    }
    tn_index_shed(&cache->index, kept_bytes - cache->bin_credit_bytes);
    if (cache->is_adaptive)
        cache->max_free = tn_max(tn_min(cache->max_free, kept_bytes), FIRST_MAX_FREE_BYTES);
    cache->overflow_bytes = 0;
}

void tn_cache_set_max_free(size_t bytes)
{
    is_max_free_set = true;
    set_max_free_bytes = bytes;
}

void tn_cache_follow_max_free(struct tn_cache *cache)
{
    cache->is_adaptive = !is_max_free_set;
    cache->max_free = is_max_free_set ? set_max_free_bytes : FIRST_MAX_FREE_BYTES;
    tn_cache_shed(cache, cache->max_free);
}

void tn_cache_reset(struct tn_cache *cache)
{
    tn_cache_shed(cache, 0);
    tn_cache_follow_max_free(cache);
    cache->is_starved = false;
}

size_t tn_cache_free_bytes(const struct tn_cache *cache)
{
    size_t bytes = cache->index.bytes + cache->bin_credit_bytes;
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++)
        bytes -= (size_t)cache->bins[size_class].vacancies * tn_class_bytes[size_class];
    return bytes;
}

const char *tn_cache_verify(const struct tn_cache *cache)
{
    size_t bin_credit_bytes = 0;
    for (unsigned size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        const struct tn_bin *const bin = &cache->bins[size_class];
        if (tn_block_chain_length(bin->first) + bin->vacancies != bin->capacity)
            return "a bin's count is wrong";
        bin_credit_bytes += (size_t)bin->capacity * tn_class_bytes[size_class];
    }
    if (bin_credit_bytes != cache->bin_credit_bytes)
        return "the bins' credit is wrong";
    if (tn_cache_credit_bytes(cache) > cache->max_free)
        return "a thread's cache exceeds its max_free";
    return tn_index_verify(&cache->index);
}
