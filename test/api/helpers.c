/* The helpers that call tarn. */
#include "api/helpers.h"

enum { JOURNAL_BYTES = 256 };

static char journal_text[JOURNAL_BYTES];
thread_local struct oom_record oom_record;

static void *required(void *result)
{
    REQUIRE(result != nullptr);
    return result;
}

tarn_pool *new_pool(tarn_pool *parent)
{
    return required(tarn_pool_create(parent));
}

tarn_pool *new_pool_with(tarn_pool *parent, tarn_allocator *allocator)
{
    return required(tarn_pool_create_with(parent, allocator));
}

tarn_allocator *new_allocator(void)
{
    return required(tarn_allocator_create());
}

tarn_cleanup *defer(tarn_pool *pool, void (*callback)(void *data), const void *data)
{
    return required(tarn_cleanup_register(pool, callback, (void *)data));
}

tarn_cleanup *defer_pre(tarn_pool *pool, void (*callback)(void *data), const void *data)
{
    return required(tarn_cleanup_register_pre(pool, callback, (void *)data));
}

void *filled(tarn_pool *pool, size_t size, int byte)
{
    return memset(required(tarn_alloc(pool, size)), byte, size);
}

bool is_filled(const void *memory, size_t size, int byte)
{
    const unsigned char *const bytes = memory;
    return size == 0 || (*bytes == (unsigned char)byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

bool is_aligned(const void *memory, size_t alignment)
{
    return memory && ((uintptr_t)memory & (alignment - 1)) == 0;
}

void use_memory(tarn_pool *pool, size_t total_bytes, size_t piece_bytes)
{
    for (size_t used = 0; used < total_bytes; used += piece_bytes)
        filled(pool, piece_bytes, 1);
}

size_t use_until_refused(tarn_pool *pool, size_t piece_bytes)
{
    size_t granted_bytes = 0;
    for (char *piece; (piece = tarn_alloc(pool, piece_bytes)); granted_bytes += piece_bytes)
        piece[0] = piece[piece_bytes - 1] = 1;
    REQUIRE(errno == ENOMEM);
    return granted_bytes;
}

void count_call(void *counter)
{
    __atomic_fetch_add((size_t *)counter, 1, __ATOMIC_RELAXED);
}

void destroy_pool(void *pool)
{
    tarn_pool_destroy(pool);
}

void note(const char *text)
{
    const size_t length = strlen(journal_text);
    REQUIRE(length + strlen(text) < sizeof journal_text);
    memcpy(journal_text + length, text, strlen(text) + 1);
}

static void note_cleanup(void *text)
{
    note(text);
}

tarn_cleanup *defer_note(tarn_pool *pool, const char *text)
{
    return defer(pool, note_cleanup, text);
}

tarn_cleanup *defer_pre_note(tarn_pool *pool, const char *text)
{
    return defer_pre(pool, note_cleanup, text);
}

const char *journal(void)
{
    return journal_text;
}

void record_oom(tarn_pool *pool, size_t size)
{
    oom_record = (struct oom_record){.calls = oom_record.calls + 1, .pool = pool, .size = size};
    errno = EDOM; /* A real handler logs, which may change errno. */
}

tarn_pool_stats test_pool_stats(const tarn_pool *pool)
{
    tarn_pool_stats stats;
    tarn_pool_get_stats(pool, &stats, sizeof stats);
    return stats;
}

tarn_heap_stats test_heap_stats(void)
{
    tarn_heap_stats stats;
    tarn_heap_get_stats(&stats, sizeof stats);
    return stats;
}

void require_nothing_held(void)
{
    ck_assert_uint_eq(test_pool_stats(nullptr).pools, 0);
    tarn_heap_trim(); /* Empties the quarantine and the backlogs. */
    ck_assert_uint_eq(test_heap_stats().held_bytes, 0);
}
