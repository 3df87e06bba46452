/* The helpers that do not call tarn, so that a program without it can link them. */
#include "api/helpers.h"

#include <stdlib.h>
#include <sys/wait.h>

enum { MAX_THREADS = 64 };

void fail_at(const char *file, int line, const char *condition)
{
    /* Check does not report what a test's own subprocesses say. */
    fprintf(stderr, "%s:%d: required %s\n", file, line, condition);
    ck_abort_msg("%s:%d: required %s", file, line, condition);
    abort();
}

TCase *add_case(Suite *suite, const char *name, const char *tags, const TTest *const *tests)
{
    TCase *const test_case = tcase_create(name);
    if (tags)
        tcase_set_tags(test_case, tags);
    for (; *tests; tests++)
        tcase_add_test(test_case, *tests);
    suite_add_tcase(suite, test_case);
    return test_case;
}

pthread_t start_thread(void *(*body)(void *argument), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, body, argument) == 0);
    return thread;
}

void *join_thread(pthread_t thread)
{
    void *result;
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

void *run_in_thread(void *(*body)(void *argument), void *argument)
{
    return join_thread(start_thread(body, argument));
}

void run_in_threads(size_t count, void *(*body)(void *argument), void *argument)
{
    pthread_t threads[MAX_THREADS];
    REQUIRE(count <= MAX_THREADS);
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(body, argument);
    for (size_t i = 0; i < count; i++)
        join_thread(threads[i]);
}

int wait_for(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
