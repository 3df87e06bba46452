/* For MemorySanitizer: fills pools with unset bytes, and then depends on what tarn writes in the
 * same memory. With an argument, it depends on bytes that nobody wrote. */
#include <stdlib.h>
#include <string.h>
#include <tarn/tarn.h>

enum { ROUNDS = 24, MAX_BYTES = 1 << 21, STACK_BYTES = 1 << 14 };

static char *unset_bytes;

/* A branch on each condition is what MemorySanitizer reports. */
static void require(bool is_met)
{
    if (!is_met)
        abort();
}

static void require_text(const char *text, const char *expected)
{
    do
        require(*text == *expected++);
    while (*text++);
}

static void taint_pool(tarn_pool *pool)
{
    for (size_t size = 1; size <= MAX_BYTES; size *= 2)
        memcpy(tarn_alloc(pool, size), unset_bytes, size);
    tarn_memnode *const node = tarn_allocator_alloc(tarn_allocator_default(), 1);
    memcpy(tarn_memnode_data(node), unset_bytes, tarn_memnode_capacity(node));
    tarn_allocator_free(tarn_allocator_default(), node);
}

/* The frames of the next call will lie in bytes that count as unset. */
__attribute__((noinline)) static void taint_stack(void)
{
    char frame[STACK_BYTES];
    __asm__ volatile("" : : "r"(frame));
}

static void check_text(void *text)
{
    require_text(text, "one two");
}

static void use_pool(tarn_pool *pool)
{
    for (size_t size = 1; size <= MAX_BYTES; size *= 2) {
        const char *const zeros = tarn_calloc(pool, size, 1);
        require(zeros[0] == 0 && zeros[size / 2] == 0 && zeros[size - 1] == 0);
        tarn_object_free(memcpy(tarn_object_alloc(pool, size), unset_bytes, size));
        const char *const object = tarn_object_calloc(pool, size, 1);
        require(tarn_object_size(object) >= size && object[0] == 0 && object[size - 1] == 0);
    }
    check_text(tarn_strdup(pool, "one two"));
    check_text(tarn_strndup(pool, "one two three", strlen("one two")));
    require(tarn_cleanup_register(pool, check_text, tarn_strcat(pool, "one ", "two", nullptr)));
    require(tarn_pool_set_tag(pool, "one two") == 0);
    require_text(tarn_pool_tag(pool), "one two");
    taint_stack();
    require_text(tarn_sprintf(pool, "%s %d %5x", "one", 23456, 10U), "one 23456     a");
    taint_stack();
    require_text(tarn_sprintf(pool, "%.1f", 2.0), "2.0");
    taint_stack();
    require(strlen(tarn_pool_uuid(pool)) > 0);

    tarn_pool_stats figures;
    taint_stack();
    tarn_pool_get_stats(pool, &figures, sizeof figures);
    require(figures.held_bytes > 0);
    tarn_heap_stats heap;
    taint_stack();
    tarn_heap_get_stats(&heap, sizeof heap);
    require(heap.mapped_bytes > 0);
}

int main(int count, char **arguments)
{
    (void)arguments;
    if (count > 1)
        require(*(const char *)tarn_alloc(tarn_pool_create(nullptr), 1) != 'x');
    unset_bytes = malloc(MAX_BYTES);
    for (int round = 0; round < ROUNDS; round++) {
        tarn_pool *pool = tarn_pool_create(nullptr);
        taint_pool(pool);
        if (round % 2) {
            tarn_pool_clear(pool);
        } else {
            tarn_pool_destroy(pool);
            pool = tarn_pool_create(nullptr);
        }
        /* Memory that comes back from the kernel is zero with no store of tarn's. */
        if (round % 3 == 0)
            tarn_heap_trim();
        use_pool(pool);
        tarn_pool_destroy(pool);
    }
    free(unset_bytes);
    return EXIT_SUCCESS;
}
