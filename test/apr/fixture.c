#include "apr/fixture.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_BYTES = 256, EXIT_SKIPPED = 77 };

apr_pool_t *root;

static char log_text[LOG_BYTES];
static size_t log_length;

static void set_up(void)
{
    ck_assert_int_eq(apr_initialize(), APR_SUCCESS);
    root = child_of(nullptr);
    log_length = 0;
}

/* loading.py checks that the refusal is right. */
void skip_if_libapr_is_refused(void)
{
    const pid_t probe = fork();
    if (probe == 0) {
        apr_initialize();
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (waitpid(probe, &status, 0) == probe && WIFEXITED(status) &&
        WEXITSTATUS(status) == EXIT_FAILURE)
        exit(EXIT_SKIPPED);
}

TCase *add_case(Suite *suite, const char *name)
{
    TCase *const test_case = tcase_create(name);
    tcase_add_checked_fixture(test_case, set_up, apr_terminate2);
    suite_add_tcase(suite, test_case);
    return test_case;
}

/* Check's assertions write to a file when they pass, which is too slow for loops. */
apr_pool_t *child_of(apr_pool_t *parent)
{
    apr_pool_t *pool;
    if (apr_pool_create(&pool, parent) != APR_SUCCESS)
        ck_abort_msg("no pool");
    return pool;
}

apr_pool_t *owner_under(apr_pool_t *parent, bool is_shared)
{
    apr_allocator_t *allocator;
    apr_pool_t *pool;
    apr_thread_mutex_t *mutex = nullptr;
    if (apr_allocator_create(&allocator) != APR_SUCCESS ||
        apr_pool_create_ex(&pool, parent, nullptr, allocator) != APR_SUCCESS ||
        (is_shared && apr_thread_mutex_create(&mutex, APR_THREAD_MUTEX_DEFAULT, pool)))
        ck_abort_msg("no pool with an allocator");
    apr_allocator_owner_set(allocator, pool);
    apr_allocator_mutex_set(allocator, mutex);
    return pool;
}

void *letter(char name)
{
    return (void *)(uintptr_t)name;
}

apr_status_t note(void *data)
{
    ck_assert_uint_lt(log_length, LOG_BYTES - 1);
    log_text[log_length++] = (char)(uintptr_t)data;
    return (apr_status_t)(uintptr_t)data;
}

apr_status_t note_capital(void *data)
{
    return note(letter((char)toupper((int)(uintptr_t)data)));
}

int note_abort(int status)
{
    return note(letter(status == APR_ENOMEM ? '!' : '?'));
}

void defer(apr_pool_t *pool, char name)
{
    apr_pool_cleanup_register(pool, letter(name), note, note_capital);
}

void defer_pre(apr_pool_t *pool, char name)
{
    apr_pool_pre_cleanup_register(pool, letter(name), note);
}

const char *take_log(void)
{
    log_text[log_length] = '\0';
    log_length = 0;
    return log_text;
}
