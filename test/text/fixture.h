/* A fresh pool for each test, and long strings in it. */
#ifndef TEST_TEXT_FIXTURE_H
#define TEST_TEXT_FIXTURE_H

#include <check.h>
#include <string.h>
#include <tarn/tarn.h>

enum { KIB = 1024, MIB = 1024 * KIB };

static tarn_pool *pool;

static void create_pool(void)
{
    pool = tarn_pool_create(nullptr);
    ck_assert_ptr_nonnull(pool);
}

static void destroy_pool(void)
{
    tarn_pool_destroy(pool);
}

static char *repeated(char c, size_t length)
{
    char *const text = tarn_calloc(pool, length + 1, 1);
    ck_assert_ptr_nonnull(text);
    return memset(text, c, length);
}

#endif
