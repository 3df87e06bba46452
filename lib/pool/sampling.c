#include "pool/sampling.h"

#include "heap/samples.h"
#include "os/unwind.h"

/* Returns NULL if memory is exhausted. */
static struct tn_pool_sampling *sampling_of(tarn_pool *pool)
{
    if (!pool->extra && tn_extra_try_get(pool))
        pool->extra->sampling.is_sole_user = true;
    return pool->extra ? &pool->extra->sampling : NULL;
}

/* Drops the frames below this function's caller, which may include a sanitizer's. */
TN_SLOW static void capture(struct tn_stack *stack)
{
    const size_t depth = tn_unwind(stack->frames, TN_STACK_FRAMES);
    size_t first = 0;
    while (first < depth && stack->frames[first] != __builtin_return_address(0))
        first++;
    stack->depth = depth - first;
    memmove(stack->frames, stack->frames + first, stack->depth * sizeof *stack->frames);
}

/* The unwinder may call malloc, which may be built on pools, and a signal may arrive inside it. */
static bool may_sample(const struct tn_thread *own)
{
    return own && !own->sampler.is_busy && !tn_thread_is_interrupted();
}

TN_SLOW static void record(tarn_pool *pool, const void *memory, size_t size, float mean_bytes)
{
    struct tn_thread *const own = tn_own_thread;
    struct tn_pool_sampling *const sampling =
        may_sample(own) && tn_sampler_is_running() ? sampling_of(pool) : NULL;
    if (!sampling)
        return;
    struct tn_stack stack;
    own->sampler.is_busy = true;
    capture(&stack);
    own->sampler.is_busy = false;
    tn_sampler_spend(&own->sampler, TN_SAMPLER_STACK);

    struct tn_thread *const self = tn_thread_enter();
    if (tn_sampler_is_running() && stack.depth > 0) {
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
    struct tn_pool_sampling *const sampling = sampling_of(pool);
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
static float reveal(tarn_pool *pool)
{
    struct tn_pool_sampling *const sampling = &pool->extra->sampling;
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
TN_SLOW static size_t place_points(struct tn_sampler *sampler, tarn_pool *pool, const void *memory,
                                   size_t size, size_t bytes, size_t offset)
{
    for (; offset < bytes; offset += tn_sampler_draw(sampler)) {
        const float mean_bytes = tn_sampler_point(sampler);
        if (mean_bytes > 0 && offset < size) {
            record(pool, memory, size, mean_bytes);
            offset = size;
        } else if (mean_bytes > 0) {
            tn_sampler_spend(sampler, TN_SAMPLER_POINT);
            hide(pool, offset - size, mean_bytes);
            offset = bytes;
        }
    }
    return offset - bytes;
}

void *tn_sampling_meet_gap(tarn_pool *pool, void *memory, size_t size, size_t bytes)
{
    struct tn_thread *const self = tn_own_thread;
    if (!self)
        return memory;
    const size_t offset = tn_excess(bytes, (size_t)0 - (size_t)TN_LOAD(self->bytes_to_sample));
    TN_STORE(self->bytes_to_sample, (intptr_t)TN_SAMPLER_IDLE_BYTES);
    if (tn_sampler_is_running()) {
        const size_t left =
            may_sample(self) ? place_points(&self->sampler, pool, memory, size, bytes, offset) : 0;
        TN_STORE(self->bytes_to_sample, (intptr_t)left);
    }
    return memory;
}

static void *take_from_window(tarn_pool *pool, const struct tn_refill *refill)
{
    const size_t padding = ((uintptr_t)pool->head.end - refill->size) & (refill->alignment - 1);
    void *memory;
    if (!(refill->alignment <= TARN_ALIGNMENT_BYTES
              ? tarn_head_take(&pool->head, refill->size, TARN_ALIGNMENT_BYTES, &memory)
              : tarn_head_take_packed(&pool->head, refill->size + padding, &memory)))
        return NULL;
    return refill->must_be_zero ? memset(memory, 0, refill->size) : memory;
}

void *tn_sampling_allocate(tarn_pool *pool, const struct tn_refill *refill)
{
    const float mean_bytes = reveal(pool);
    void *memory = take_from_window(pool, refill);
    if (!memory) {
        struct tn_refill uncharged = *refill;
        uncharged.is_uncharged = true;
        memory = tn_refill(pool, &uncharged);
    }
    if (memory)
        record(pool, memory, tn_round_up(refill->size, TARN_ALIGNMENT_BYTES), mean_bytes);
    tn_sampling_open(pool);
    return memory;
}

bool tn_sampling_extend(tarn_pool *pool, void *memory, size_t bytes)
{
    if (!tn_sampling_trips(pool, bytes))
        return false;
    const char *const border = pool->head.cursor;
    const float mean_bytes = reveal(pool);
    void *added;
    const bool has_grown = pool->head.cursor == border &&
                           tarn_head_take(&pool->head, bytes, TARN_ALIGNMENT_BYTES, &added);
    if (has_grown)
        record(pool, memory, (size_t)(pool->head.cursor - border), mean_bytes);
    tn_sampling_open(pool);
    return has_grown;
}

void tn_sampling_end_samples_at(const void *memory)
{
    struct tn_thread *const self = tn_thread_enter();
    if (!tn_thread_is_cut_off(self))
        tn_samples_end_at(memory);
    tn_thread_leave(self);
}

void tn_sampling_clear(const struct tn_thread *self, struct tn_extra *extra)
{
    extra->sampling.hidden_bytes = 0;
    if (extra->sampling.has_samples && !tn_thread_is_cut_off(self)) {
        tn_samples_end_all(&extra->sampling.samples);
        extra->sampling.has_samples = false;
    }
}
