/* Allocation, formatting, allocators and nodes. */
#include "apr/fixture.h"

#include <stdlib.h>

enum { PAGE_BYTES = 4096, LONGEST_TEXT_BYTES = 70000 };

/* Volatile, or the compiler warns of the size. */
static const volatile size_t too_large[] = {SIZE_MAX, SIZE_MAX - 8, SIZE_MAX - PAGE_BYTES,
                                            SIZE_MAX / 2};

START_TEST(allocations_are_aligned_and_apart)
{
    enum { COUNT = 600 };
    unsigned char *blocks[COUNT];
    for (size_t size = 0; size < COUNT; size++) {
        blocks[size] = apr_palloc(root, size);
        ck_assert(blocks[size] && (uintptr_t)blocks[size] % 8 == 0);
        memset(blocks[size], (int)size, size);
        apr_pool_cleanup_register(root, nullptr, apr_pool_cleanup_null, apr_pool_cleanup_null);
    }
    for (size_t size = 1; size < COUNT; size++)
        ck_assert(blocks[size][0] == size % 256 && blocks[size][size - 1] == size % 256);
}
END_TEST

START_TEST(failure_calls_the_abort_function_and_leaves_the_pool_usable)
{
    ck_assert_ptr_null(apr_palloc(root, too_large[_i]));
    apr_pool_abort_set(note_abort, root);
    ck_assert_ptr_null(apr_allocator_alloc(apr_pool_allocator_get(root), too_large[_i]));
    ck_assert_str_eq(take_log(), "");
    ck_assert_ptr_null(apr_palloc(root, too_large[_i]));
    ck_assert_ptr_null(apr_pcalloc_debug(root, too_large[_i], "here"));
    ck_assert_str_eq(take_log(), "!!");
    ck_assert_str_eq(apr_pstrdup(root, "usable"), "usable");
}
END_TEST

START_TEST(formatting_has_the_extensions_of_apr)
{
    const apr_off_t size = 2048;
    ck_assert_str_eq(apr_psprintf(root, "%s %05d %pF", "text", 42, (const void *)&size),
                     "text 00042 2.0K");
    ck_assert_str_eq(apr_psprintf(root, "%s", ""), "");
}
END_TEST

START_TEST(text_of_any_length_may_quote_its_own_pool)
{
    for (size_t length = 0; length < LONGEST_TEXT_BYTES; length += 1 + length / 1200 * 997) {
        apr_pool_t *const pool = child_of(root);
        char *const argument = apr_pcalloc(pool, length + 1);
        for (size_t i = 0; i < length; i++)
            argument[i] = (char)('a' + i % 23);
        const char *const text = apr_psprintf(pool, "<%s>", argument);
        memset(apr_palloc(pool, 16), '#', 16);
        ck_assert(strlen(text) == length + 2 && text[0] == '<' && text[length + 1] == '>');
        ck_assert(strlen(argument) == length && memcmp(text + 1, argument, length) == 0);
        apr_pool_destroy(pool);
    }
}
END_TEST

START_TEST(node_sizes_include_the_header_and_are_two_pages_at_least)
{
    const size_t largest_in_two_pages = 2 * PAGE_BYTES - APR_MEMNODE_T_SIZE;
    ck_assert_uint_eq(apr_allocator_align(nullptr, 0), 2 * PAGE_BYTES);
    ck_assert_uint_eq(apr_allocator_align(nullptr, largest_in_two_pages), 2 * PAGE_BYTES);
    ck_assert_uint_eq(apr_allocator_align(nullptr, largest_in_two_pages + 1), 3 * PAGE_BYTES);
    ck_assert_uint_eq(apr_allocator_align(nullptr, SIZE_MAX), 0);
    ck_assert_uint_eq(apr_allocator_align(nullptr, SIZE_MAX - APR_MEMNODE_T_SIZE), 0);
}
END_TEST

START_TEST(nodes_have_the_public_layout_and_go_back_as_a_chain)
{
    apr_allocator_t *const allocator = apr_pool_allocator_get(owner_under(root, false));
    apr_allocator_max_free_set(allocator, (size_t)_i);
    for (int round = 0; round < 3; round++) {
        apr_memnode_t *chain = nullptr;
        for (size_t size = 1; size < 2000000; size = size * 3 + 1) {
            apr_memnode_t *const node = apr_allocator_alloc(allocator, size);
            const size_t bytes = (size_t)(node->endp - (char *)node);
            ck_assert_ptr_null(node->next);
            ck_assert_ptr_eq(node->first_avail, (char *)node + APR_MEMNODE_T_SIZE);
            ck_assert_uint_ge(bytes, apr_allocator_align(allocator, size));
            ck_assert_uint_eq(bytes, (node->index + 1) * (size_t)PAGE_BYTES);
            memset(node->first_avail, 0xA5, bytes - APR_MEMNODE_T_SIZE);
            node->first_avail = node->endp;
            node->next = chain;
            chain = node;
        }
        apr_allocator_free(allocator, chain);
    }
}
END_TEST

static apr_status_t disown(void *allocator)
{
    apr_allocator_owner_set(allocator, nullptr);
    return APR_SUCCESS;
}

START_TEST(an_allocator_with_no_owner_at_the_end_outlives_its_pool)
{
    apr_pool_t *pool = owner_under(root, false);
    apr_allocator_t *const allocator = apr_pool_allocator_get(pool);
    apr_pool_cleanup_register(pool, allocator, disown, apr_pool_cleanup_null);
    apr_pool_destroy(pool);
    ck_assert_ptr_ne(apr_pool_allocator_get(owner_under(root, false)), allocator);

    ck_assert_int_eq(apr_pool_create_ex(&pool, root, nullptr, allocator), APR_SUCCESS);
    ck_assert_ptr_eq(apr_pool_allocator_get(child_of(pool)), allocator);
    ck_assert_ptr_null(apr_allocator_owner_get(allocator));
    apr_pool_destroy(pool);
    apr_allocator_destroy(allocator);
}
END_TEST

void add_memory_cases(Suite *suite)
{
    TCase *const tests = add_case(suite, "memory");
    tcase_add_test(tests, allocations_are_aligned_and_apart);
    tcase_add_loop_test(tests, failure_calls_the_abort_function_and_leaves_the_pool_usable, 0,
                        sizeof too_large / sizeof *too_large);
    tcase_add_test(tests, formatting_has_the_extensions_of_apr);
    tcase_add_test(tests, text_of_any_length_may_quote_its_own_pool);
    tcase_add_test(tests, node_sizes_include_the_header_and_are_two_pages_at_least);
    tcase_add_loop_test(tests, nodes_have_the_public_layout_and_go_back_as_a_chain, 0, 2);
    tcase_add_test(tests, an_allocator_with_no_owner_at_the_end_outlives_its_pool);
}
