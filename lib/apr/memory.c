/* Allocating and formatting in a pool.
 *
 * APR's unit is 8 bytes, so the cursor of its pools is aligned only that far. Whatever else tarn
 * puts in them, cleanup records and user data, needs no more. */
#include "apr/max_free.h"

static constexpr size_t UNIT_BYTES = (size_t)APR_ALIGN_DEFAULT(1);

/* Nearly every string fits; longer ones are gathered in a node. */
enum { STACK_TEXT_BYTES = 1024 };

TN_SLOW static void *allocate_metered(tarn_pool *pool, size_t size)
{
    const size_t old_bytes = TN_LOAD(pool->block_bytes);
    void *const memory = tarn_alloc_slow(pool, size);
    tn_apr_meter_pool(pool, old_bytes);
    return memory;
}

TN_FAST void *allocate(tarn_pool *pool, size_t size)
{
    void *memory;
    if (tarn_head_take(&pool->head, size, UNIT_BYTES, &memory))
        return memory;
    /* In APR, any number of empty allocations take no memory. */
    if (size == 0 && tarn_head_room(&pool->head) > 0)
        return pool->head.cursor;
    return TN_LOAD(tn_apr_has_limits) ? allocate_metered(pool, size) : tarn_alloc_slow(pool, size);
}

void *apr_palloc(apr_pool_t *p, apr_size_t size)
{
    return allocate(tn_from_apr(p), size);
}

void *apr_pcalloc(apr_pool_t *p, apr_size_t size)
{
    void *const memory = allocate(tn_from_apr(p), size);
    return memory ? memset(memory, 0, size) : nullptr;
}

void *apr_palloc_debug(apr_pool_t *p, apr_size_t size, const char *file_line)
{
    (void)file_line;
    return apr_palloc(p, size);
}

void *apr_pcalloc_debug(apr_pool_t *p, apr_size_t size, const char *file_line)
{
    (void)file_line;
    return apr_pcalloc(p, size);
}

/* Text on its way from the formatter. It starts in the pool's window, where it stays if it fits.
 * Otherwise it moves to the stack and then to ever larger nodes, and is copied once its length is
 * known. Each place keeps a byte past `endpos` for the terminator. */
struct output {
    apr_vformatter_buff_t buffer;
    char *start;
    tarn_memnode *node;
    bool has_failed;
    char stack[STACK_TEXT_BYTES];
};

static size_t length_of(const struct output *output)
{
    return (size_t)(output->buffer.curpos - output->start);
}

static void place_output(struct output *output, char *start, size_t length, size_t capacity)
{
    output->start = start;
    output->buffer.curpos = start + length;
    output->buffer.endpos = start + capacity - 1;
}

static int enlarge(apr_vformatter_buff_t *buffer)
{
    struct output *const output = (struct output *)buffer;
    const size_t length = length_of(output);
    if (length < sizeof output->stack - 1) {
        place_output(output, memcpy(output->stack, output->start, length), length,
                     sizeof output->stack);
        return 0;
    }
    tarn_memnode *const node = tarn_allocator_alloc(tarn_allocator_default(), 2 * length);
    if (!node) {
        output->has_failed = true;
        return -1;
    }
    place_output(output, memcpy(tarn_memnode_data(node), output->start, length), length,
                 tarn_memnode_capacity(node));
    tarn_allocator_free(tarn_allocator_default(), output->node);
    output->node = node;
    return 0;
}

TN_FAST char *format(tarn_pool *pool, const char *pattern, va_list arguments)
{
    struct output output;
    output.node = nullptr;
    output.has_failed = false;
    const size_t room = tn_round_down(tarn_head_room(&pool->head), UNIT_BYTES);
    if (room > 0)
        place_output(&output, pool->head.cursor, 0, room);
    else
        place_output(&output, output.stack, 0, sizeof output.stack);
    apr_vformatter(enlarge, &output.buffer, pattern, arguments);

    const size_t size = length_of(&output) + 1;
    *output.buffer.curpos = '\0';
    char *const text = output.has_failed ? nullptr : allocate(pool, size);
    if (text && text != output.start)
        memcpy(text, output.start, size);
    if (output.node)
        tarn_allocator_free(tarn_allocator_default(), output.node);
    if (output.has_failed)
        tn_apr_fail(tn_apr_abort_function(pool));
    return text;
}

char *apr_pvsprintf(apr_pool_t *p, const char *fmt, va_list ap)
{
    return format(tn_from_apr(p), fmt, ap);
}

char *apr_psprintf(apr_pool_t *p, const char *fmt, ...)
{
    va_list arguments;
    va_start(arguments, fmt);
    char *const text = format(tn_from_apr(p), fmt, arguments);
    va_end(arguments);
    return text;
}
