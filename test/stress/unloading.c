/* tarn under dlopen and after dlclose. Only the plugin links it. */
#include "api/helpers.h"
#include "stress/plugin.h"
#include "support/resident.h"

#include <dlfcn.h>
#include <limits.h>

enum { WORKERS = 3 };

static pthread_barrier_t meeting;
static const struct plugin *loaded; /* changes while the workers wait; NULL tells them to exit */

/* Returns how many unloads its cleanups saw. */
static void *work(void *unused)
{
    (void)unused;
    size_t unloads_seen = 0;
    for (pthread_barrier_wait(&meeting); loaded; pthread_barrier_wait(&meeting)) {
        REQUIRE(loaded->serve(&unloads_seen));
        pthread_barrier_wait(&meeting);
    }
    return (void *)unloads_seen;
}

/* Libtool puts the plugin in .libs, beside this program. */
static void *open_plugin(void)
{
    char path[PATH_MAX];
    const int folder_length = (int)(program_invocation_short_name - program_invocation_name);
    snprintf(path, sizeof path, "%.*s.libs/plugin.so", folder_length, program_invocation_name);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void load_serve_and_unload(void)
{
    void *const library = open_plugin();
    if (!library)
        ck_abort_msg("%s", dlerror());
    loaded = dlsym(library, "plugin");
    REQUIRE(loaded != nullptr);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    REQUIRE(dlclose(library) == 0);
}

/* The workers exit after the last unload, which is when their destructors call into tarn. */
static void outlive_loads(size_t loads)
{
    pthread_t workers[WORKERS];
    pthread_barrier_init(&meeting, nullptr, WORKERS + 1);
    for (size_t i = 0; i < WORKERS; i++)
        workers[i] = start_thread(work, nullptr);
    for (size_t i = 0; i < loads; i++)
        load_serve_and_unload();
    loaded = nullptr;
    pthread_barrier_wait(&meeting);
    for (size_t i = 0; i < WORKERS; i++)
        ck_assert_uint_eq((size_t)join_thread(workers[i]), loads);
    pthread_barrier_destroy(&meeting);
}

START_TEST(threads_outlive_a_plugin)
{
    ck_assert_ptr_null(dlsym(RTLD_DEFAULT, "tarn_pool_create"));
    outlive_loads(20);
}
END_TEST

/* More loads than there are thread keys, or room for initial-exec thread variables. */
START_TEST(thousands_of_loads_are_flat)
{
    outlive_loads(100);
    const size_t start_bytes = resident_bytes();
    outlive_loads(5000);
    ck_assert_uint_le(resident_bytes(), start_bytes + MIB);
}
END_TEST

Suite *test_suite(void)
{
    Suite *const suite = suite_create("unloading");
    ADD_CASE(suite, "few", TAG_GLIBC, threads_outlive_a_plugin);
    ADD_CASE(suite, "many", TAG_NATIVE " " TAG_GLIBC, thousands_of_loads_are_flat);
    return suite;
}
