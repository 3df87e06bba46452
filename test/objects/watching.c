/* A second free stops the program with one line; the profiler sees objects come and go. */
#include "api/helpers.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CROWD = 2000 };

static const size_t sizes[] = {1, 100, 3000, 20000, 40 * MIB};

/* With `count` above 1 the neighbours are freed in between, so quick lists begin and slabs go. */
static void free_twice(size_t size, size_t count, bool is_wiped)
{
    static void *objects[CROWD];
    tarn_pool *const pool = new_pool(nullptr);
    if (is_wiped)
        tarn_pool_set_wipe(pool);
    for (size_t i = 0; i < count; i++)
        objects[i] = tarn_object_alloc(pool, size);
    for (size_t i = 0; i < count; i++)
        tarn_object_free(objects[i]);
    tarn_object_free(objects[count / 2]);
}

START_TEST(a_second_free_aborts_with_one_line)
{
    const size_t size = sizes[_i / 4];
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){});
        dup2(ends[1], STDERR_FILENO);
        free_twice(size, _i & 1 && size < MIB ? CROWD : 1, _i & 2);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    ck_assert_int_eq(wait_for(child), -SIGABRT);
    char said[4 * KIB] = "";
    ck_assert_int_gt(read(ends[0], said, sizeof said - 1), 0);
    ck_assert_ptr_eq(strstr(said, "tarn: double free of an object"), said);
    ck_assert(getenv("TARN_CHECK") || strchr(said, '\n')[1] == '\0');
}
END_TEST

/* The profile begins "heap profile: OBJECTS: BYTES [OBJECTS: BYTES]", for what is live. */
static size_t live_profile_bytes(void)
{
    char line[256];
    FILE *const file = tmpfile();
    REQUIRE(file && tarn_profile_write(file) == 0);
    REQUIRE(fseek(file, 0, SEEK_SET) == 0);
    REQUIRE(fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtoul(strchr(strchr(line, ':') + 1, ':') + 1, nullptr, 10);
}

START_TEST(the_profile_follows_objects_that_are_used_again)
{
    static void *objects[CROWD];
    const size_t size = _i ? 20000 : 96;
    tarn_pool *const pool = new_pool(nullptr);
    for (int round = 0; round < 3; round++) {
        if (round == 1)
            ck_assert_int_eq(tarn_profile_start(4 * size), 0);
        for (size_t i = 0; i < CROWD; i++)
            objects[i] = tarn_object_realloc(pool, tarn_object_alloc(pool, size - 1), size);
        if (round > 0) {
            ck_assert_uint_ge(live_profile_bytes(), CROWD * size / 2);
            ck_assert_uint_le(live_profile_bytes(), CROWD * size * 3 / 2);
        }
        for (size_t i = 0; i < CROWD; i++)
            tarn_object_free(objects[i]);
        if (round > 0)
            ck_assert_uint_le(live_profile_bytes(), 10 * KIB);
    }
    tarn_profile_stop();
    tarn_pool_destroy(pool);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("watching");
    TCase *const seen = ADD_CASE(suite, "seen", TAG_NATIVE, nullptr);
    tcase_add_loop_test(seen, a_second_free_aborts_with_one_line, 0, 4 * COUNT_OF(sizes));
    tcase_add_loop_test(seen, the_profile_follows_objects_that_are_used_again, 0, 2);
    return suite;
}
