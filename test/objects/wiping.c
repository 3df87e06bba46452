/* A wiped pool leaves no copy of a secret. Each scene also runs in a plain pool, where the search
 * must find what it leaves. */
#include "api/helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { WORD_BYTES = 8, SECRET_BYTES = 200000 };

/* A word, repeated. It is static, and so outside the memory that is searched. */
static char secret[SECRET_BYTES + 1];

static void choose_secret(char mark)
{
    const char word[WORD_BYTES] = {'h', 'u', 'n', mark, 't', 'e', 'r', '2'};
    for (size_t i = 0; i < SECRET_BYTES; i++)
        secret[i] = word[i % WORD_BYTES];
}

static const char *secret_text(size_t length)
{
    return secret + SECRET_BYTES - length;
}

/* Searches the anonymous mappings, which have no name and no inode. */
static bool is_secret_in_heap(void)
{
    FILE *const maps = fopen("/proc/self/maps", "r");
    REQUIRE(maps);
    bool is_found = false;
    for (char line[KIB]; !is_found && fgets(line, sizeof line, maps);) {
        char *rest;
        const uintptr_t start = strtoul(line, &rest, 16);
        const uintptr_t end = strtoul(rest + 1, &rest, 16);
        const bool has_original = start < (uintptr_t)secret_text(0) && end > (uintptr_t)secret;
        if (strncmp(rest, " rw-p", 5) == 0 && !strpbrk(rest, "/[") && !has_original)
            is_found = memmem((void *)start, end - start, secret, WORD_BYTES) != nullptr;
    }
    REQUIRE(fclose(maps) == 0);
    return is_found;
}

static const size_t sizes[] = {48, 300, 1500, 5000, 9000, 40000, SECRET_BYTES};

static void *kept(void *memory, size_t size)
{
    REQUIRE(memory);
    return memcpy(memory, secret, size);
}

static void fill(tarn_pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        kept(tarn_alloc(pool, sizes[i]), sizes[i]);
        kept(tarn_object_alloc(pool, sizes[i]), sizes[i]);
        REQUIRE(tarn_strdup(pool, secret_text(sizes[i])));
    }
    REQUIRE(tarn_pool_set_data(pool, secret_text(40), pool) == 0);
}

static void cleared(tarn_pool *pool)
{
    fill(pool);
    tarn_pool_clear(pool);
    for (int life = 0; life < 3; life++) {
        kept(tarn_alloc(pool, 40), 40);
        kept(tarn_alloc(pool, 3000), 3000);
        tarn_pool_clear(pool);
    }
}

static void destroyed(tarn_pool *pool)
{
    tarn_pool *const child = new_pool(pool);
    fill(child);
    fill(new_pool(child));
    tarn_pool_destroy(child);
}

static void *destroy_there(void *pool)
{
    tarn_pool_destroy(pool);
    return nullptr;
}

static void destroyed_by_another_thread(tarn_pool *pool)
{
    tarn_pool *const child = new_pool(pool);
    kept(tarn_alloc(child, 48), 48);
    run_in_thread(destroy_there, child);
}

static void on_an_explicit_allocator(tarn_pool *pool)
{
    tarn_pool *const child = new_pool_with(pool, new_allocator());
    fill(child);
    tarn_pool_destroy(child);
}

static void tagged(tarn_pool *pool)
{
    const size_t lengths[] = {15, 40, 63};
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        tarn_pool *const child = new_pool(pool);
        REQUIRE(i % 2 == 0 || tarn_alloc(child, 1000));
        REQUIRE(tarn_pool_set_tag(child, secret_text(lengths[i / 2])) == 0);
        tarn_pool_destroy(child);
    }
}

static void freed(tarn_pool *pool)
{
    for (size_t i = 0; i < 10 * COUNT_OF(sizes); i++) {
        const size_t size = sizes[i % COUNT_OF(sizes)];
        void *const memory = kept(tarn_alloc(pool, size), size);
        REQUIRE(i % 2 == 0 || tarn_alloc(pool, 1));
        tarn_free(pool, memory, size);
    }
}

static void objects_freed(tarn_pool *pool)
{
    for (size_t i = 0; i < 30 * COUNT_OF(sizes); i++) {
        const size_t size = sizes[i % COUNT_OF(sizes)];
        tarn_object_free(kept(tarn_object_alloc(pool, size), size));
    }
}

/* Up, and then down to less than a word, with nothing freed. */
static const size_t steps[] = {40, 60, 300, 290, 5000, 9000, 50000, SECRET_BYTES, 150000, 20000, 4};

static void resized(tarn_pool *pool)
{
    void *memory = nullptr;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        memory = kept(tarn_realloc(pool, memory, i ? steps[i - 1] : 0, steps[i]), steps[i]);
}

static void objects_resized(tarn_pool *pool)
{
    void *object = nullptr;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        object = kept(tarn_object_realloc(pool, object, steps[i]), steps[i]);
}

static void formatted(tarn_pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *text = tarn_sprintf(pool, "%s%s", secret_text(32), secret_text(sizes[i]));
        tarn_free(pool, text, strlen(text) + 1);
        text = tarn_sprintf(pool, "%s %a", secret_text(32), 1.0);
        tarn_free(pool, text, strlen(text) + 1);
    }
    REQUIRE(tarn_pool_set_limit(pool, 1) == 0);
    REQUIRE(!tarn_sprintf(pool, "%s%s", secret_text(32), secret));
}

static void (*const scenes[])(tarn_pool *pool) = {cleared,
                                                  destroyed,
                                                  destroyed_by_another_thread,
                                                  on_an_explicit_allocator,
                                                  tagged,
                                                  freed,
                                                  objects_freed,
                                                  resized,
                                                  objects_resized,
                                                  formatted};

START_TEST(no_copy_is_left)
{
    tarn_pool *const wiped = new_pool(nullptr);
    ck_assert_int_eq(tarn_pool_set_wipe(wiped), 0);
    choose_secret('w');
    scenes[_i](wiped);
    ck_assert(!is_secret_in_heap());

    /* Checked mode overwrites the start of whatever is freed. */
    choose_secret('p');
    scenes[getenv("TARN_CHECK") ? 0 : _i](new_pool(nullptr));
    ck_assert(is_secret_in_heap());
}
END_TEST

START_TEST(wiping_reaches_a_pool_that_already_frees_objects)
{
    tarn_pool *const pool = new_pool(nullptr);
    choose_secret('o');
    objects_freed(pool);
    ck_assert_int_eq(tarn_pool_set_wipe(pool), 0);
    choose_secret('n');
    objects_freed(pool);
    ck_assert(!is_secret_in_heap());
}
END_TEST

START_TEST(earlier_children_are_not_wiped)
{
    tarn_pool *const pool = new_pool(nullptr);
    tarn_pool *const child = new_pool(pool);
    ck_assert_int_eq(tarn_pool_set_wipe(pool), 0);
    choose_secret('e');
    cleared(child);
    ck_assert(is_secret_in_heap());
}
END_TEST

static long peak_resident_kib(void)
{
    struct rusage usage;
    REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss;
}

START_TEST(untouched_pages_do_not_become_resident)
{
    tarn_pool *const pool = new_pool(nullptr);
    ck_assert_int_eq(tarn_pool_set_wipe(pool), 0);
    const long before_kib = peak_resident_kib();
    ck_assert_ptr_nonnull(tarn_alloc(pool, 128 * MIB));
    tarn_pool_destroy(pool);
    ck_assert_int_lt(peak_resident_kib() - before_kib, 16 * 1024);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("wiping");
    TCase *const search =
        ADD_CASE(suite, "search", TAG_NATIVE, wiping_reaches_a_pool_that_already_frees_objects,
                 earlier_children_are_not_wiped, untouched_pages_do_not_become_resident);
    tcase_add_loop_test(search, no_copy_is_left, 0, COUNT_OF(scenes));
    return suite;
}
