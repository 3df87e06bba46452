/* Choosing the allocations that the profiler records, with no cost to the inline paths.
 *
 * Each byte that a pool can hand out is *charged* once to a thread's Poisson process: a window when
 * it opens, memory that goes back into a window, and an allocation that comes from no window. If a
 * point falls in a window, the window ends there and the rest is hidden. The request that *trips*
 * there, and would otherwise have fitted, is the sample.
 *
 * The pool's user calls all this outside its gate. */
#include "heap/meta.h"
#include "pool/extra.h"
#include "pool/hooks.h"
#include "profile/sampler.h"
#include "profile/samples.h"

/* Attached to a pool that has samples or a point. It is the profiler's memory, not the pool's. */
struct pool_sampling {
    struct tn_attachment attachment;
    struct tn_link *samples; /* under the lock of samples.h */
    char *hidden;            /* the part of the window that lies past a point */
    uint32_t hidden_bytes;
    float mean_bytes; /* what that point was drawn with */
    bool has_samples; /* or had, since the last clear */
};

static TN_THREAD_LOCAL struct tn_sampler sampler;

static struct tn_lock records_lock;
static struct tn_meta records = {.record_bytes = sizeof(struct pool_sampling),
                                 .lock = &records_lock};

static void finish(tarn_pool *pool, struct tn_attachment *attachment)
{
    (void)pool;
    struct pool_sampling *const sampling = (struct pool_sampling *)attachment;
    struct tn_thread *const self = tn_thread_enter();
    if (!tn_thread_is_cut_off(self)) {
        if (sampling->has_samples)
            tn_samples_end_all(&sampling->samples);
        tn_lock(&records_lock);
        tn_meta_give(&records, sampling);
        tn_unlock(&records_lock);
    }
    tn_thread_leave(self);
}

static const struct tn_attachment_type sampling_type = {finish};

static struct pool_sampling *sampling_of(const tarn_pool *pool)
{
    return tn_attachment_find(pool, &sampling_type);
}

/* Returns NULL if memory is short. The caller is not a signal handler that interrupted tarn. */
static struct pool_sampling *attach_sampling(tarn_pool *pool)
{
    struct pool_sampling *sampling = sampling_of(pool);
    struct tn_extra *const extra = sampling ? nullptr : tn_extra_try_get(pool);
    if (!extra)
        return sampling;
    struct tn_thread *const self = tn_thread_enter();
    tn_lock(&records_lock);
    sampling = tn_meta_take(&records);
    tn_unlock(&records_lock);
    tn_thread_leave(self);
    if (sampling)
        tn_attachment_add(extra, &sampling->attachment, &sampling_type);
    return sampling;
}

/* Drops the frames below this function's caller, which may include a sanitizer's. With no trace,
 * that caller stands alone, so that the sample still counts. */
TN_SLOW static void capture(struct tn_stack *stack)
{
    const size_t depth = tn_sampler_unwind(stack->frames, TN_STACK_FRAMES);
    size_t first = 0;
    while (first < depth && stack->frames[first] != __builtin_return_address(0))
        first++;
    stack->depth = depth - first;
    memmove(stack->frames, stack->frames + first, stack->depth * sizeof *stack->frames);
    if (stack->depth == 0)
        stack->frames[stack->depth++] = __builtin_return_address(0);
}

/* The unwinder may call malloc, which may be built on pools, and a signal may arrive inside it. */
static bool may_sample(void)
{
    return TN_LOAD(tn_is_sampling) && !sampler.is_busy && !tn_thread_is_interrupted();
}

TN_SLOW static void record(tarn_pool *pool, const void *memory, size_t size, float mean_bytes)
{
    struct pool_sampling *const sampling = may_sample() ? attach_sampling(pool) : nullptr;
    if (!sampling)
        return;
    struct tn_stack stack;
    sampler.is_busy = true;
    capture(&stack);
    sampler.is_busy = false;
    tn_sampler_spend(&sampler, TN_SAMPLER_STACK);

    struct tn_thread *const self = tn_thread_enter();
    if (tn_is_sampling) {
        sampling->has_samples = true;
        tn_samples_add(&sampling->samples, &stack, memory, size, mean_bytes);
    }
    tn_thread_leave(self);
}

static void move_window(tarn_pool *pool, char *start, char *end)
{
    tn_pool_set_window(pool, start, end, tn_pool_used_bytes(pool));
}

/* Ends the window `offset` bytes on. */
static void hide(tarn_pool *pool, size_t offset, float mean_bytes)
{
    struct pool_sampling *const sampling = attach_sampling(pool);
    if (!sampling)
        return;
    char *const point = pool->head.cursor + offset;
    size_t bytes = (size_t)(pool->head.end - point);
    if (sampling->hidden == pool->head.end)
        bytes += sampling->hidden_bytes;
    move_window(pool, pool->head.cursor, point);
    TN_KEEP_ORDER();
    /* Packed bytes may lie between this piece and an earlier one. The smaller is then lost. */
    if (bytes >= sampling->hidden_bytes) {
        sampling->hidden = point;
        sampling->hidden_bytes = (uint32_t)bytes;
    }
    sampling->mean_bytes = mean_bytes;
}

/* Gives back the hidden bytes, uncharged, and returns the mean that their point was drawn with. */
static float reveal(tarn_pool *pool, struct pool_sampling *sampling)
{
    char *const end = sampling->hidden + sampling->hidden_bytes;
    sampling->hidden_bytes = 0;
    TN_KEEP_ORDER();
    /* Packed bytes may lie just below. After a gap, they cannot pass for bordering the window. */
    char *const start = (char *)tn_round_up((uintptr_t)sampling->hidden + 1, TARN_ALIGNMENT_BYTES) +
                        TARN_ALIGNMENT_BYTES;
    if (sampling->hidden == pool->head.end)
        move_window(pool, pool->head.cursor, end);
    else if (tn_excess((uintptr_t)end, (uintptr_t)start) > tarn_head_room(&pool->head))
        move_window(pool, start, end);
    return sampling->mean_bytes;
}

/* `offset` is where the thread's gap ends among the bytes charged. Returns what is left of the gap
 * that reaches past them. */
TN_SLOW static size_t place_points(tarn_pool *pool, const void *memory, size_t size, size_t bytes,
                                   size_t offset)
{
    for (; offset < bytes; offset += tn_sampler_draw(&sampler)) {
        const float mean_bytes = tn_sampler_point(&sampler);
        if (mean_bytes > 0 && offset < size) {
            record(pool, memory, size, mean_bytes);
            offset = size;
        } else if (mean_bytes > 0) {
            tn_sampler_spend(&sampler, TN_SAMPLER_POINT);
            hide(pool, offset - size, mean_bytes);
            offset = bytes;
        }
    }
    return offset - bytes;
}

static void charge(tarn_pool *pool, void *memory, size_t size, size_t bytes)
{
    const bool is_current = tn_sampler_is_current(&sampler);
    if (TN_LIKELY(is_current && bytes <= sampler.gap_bytes))
        sampler.gap_bytes -= bytes;
    else if (may_sample())
        sampler.gap_bytes =
            place_points(pool, memory, size, bytes, is_current ? sampler.gap_bytes : 0);
}

static bool charge_alone(tarn_pool *pool, void *memory, size_t size)
{
    const bool is_passed_over = tn_sampler_is_current(&sampler) && size <= sampler.gap_bytes;
    charge(pool, memory, size, size);
    return !is_passed_over && TN_LOAD(tn_is_sampling);
}

/* Whether `bytes` would have fitted the window but for a point. */
static bool trips(const tarn_pool *pool, const struct pool_sampling *sampling, size_t bytes)
{
    return sampling && sampling->hidden_bytes > 0 &&
           bytes <= tarn_head_room(&pool->head) + sampling->hidden_bytes;
}

static void *allocate(tarn_pool *pool, const struct tn_request *given)
{
    struct tn_request request = *given;
    const size_t size = tn_round_up(tn_max(request.size, 1), TARN_ALIGNMENT_BYTES);
    void *memory = tn_allocate_in_window(pool, &request);
    if (memory)
        return memory;
    struct pool_sampling *const sampling = sampling_of(pool);
    if (request.solo_size == 0 && size > 0 && trips(pool, sampling, size)) {
        const float mean_bytes = reveal(pool, sampling);
        if ((memory = tn_allocate_unsampled(pool, &request)))
            record(pool, memory, size, mean_bytes);
        charge(pool, nullptr, 0, tarn_head_room(&pool->head));
        return memory;
    }
    const char *const old_end = pool->head.end;
    request.hidden_bytes = sampling ? sampling->hidden_bytes : 0;
    if (!(memory = tn_allocate_unsampled(pool, &request)))
        return nullptr;
    const bool has_new_window = pool->head.end != old_end;
    if (has_new_window && sampling)
        sampling->hidden_bytes = 0;
    charge(pool, memory, size, size + (has_new_window ? tarn_head_room(&pool->head) : 0));
    return memory;
}

static bool extend(tarn_pool *pool, void *memory, size_t bytes)
{
    struct pool_sampling *const sampling = sampling_of(pool);
    if (!trips(pool, sampling, bytes))
        return false;
    const char *const border = pool->head.cursor;
    const float mean_bytes = reveal(pool, sampling);
    void *added;
    const bool has_grown = pool->head.cursor == border &&
                           tarn_head_take(&pool->head, bytes, TARN_ALIGNMENT_BYTES, &added);
    if (has_grown)
        record(pool, memory, (size_t)(pool->head.cursor - border), mean_bytes);
    charge(pool, nullptr, 0, tarn_head_room(&pool->head));
    return has_grown;
}

static void note_free(const tarn_pool *pool, const void *memory)
{
    const struct pool_sampling *const sampling = sampling_of(pool);
    if (!sampling || !sampling->has_samples)
        return;
    struct tn_thread *const self = tn_thread_enter();
    if (!tn_thread_is_cut_off(self))
        tn_samples_end_at(memory);
    tn_thread_leave(self);
}

const struct tn_sampler_hooks tn_sampler_hooks = {allocate, charge, charge_alone, extend,
                                                  note_free};
