/* The program that tools.sh runs under each tool. Its argument is a misuse, a loss, or one of
 * those below. */
#include "checked/losses.h"
#include "checked/misuses.h"
#include "checked/workout.h"

#include <stdlib.h>

enum { WORKOUT_ROUNDS = 100, EXIT_USAGE = 2 };

static void list_bad_accesses(void)
{
    for (int i = 0; i < misuse_count; i++)
        if (misuses[i].is_bad_access)
            puts(misuses[i].name);
}

static void depend_on_unset_memory(void)
{
    const volatile char *const memory = tarn_alloc(tarn_pool_create(nullptr), 1);
    if (*memory == 'x')
        puts("x");
}

static void write_freed_node(void)
{
    tarn_memnode *const node = tarn_allocator_alloc(tarn_allocator_default(), 1);
    volatile char *const stale = tarn_memnode_data(node);
    tarn_allocator_free(tarn_allocator_default(), node);
    *stale = 1;
}

int main(int argc, char **argv)
{
    const char *const name = argc == 2 ? argv[1] : "";
    for (int i = 0; i < misuse_count; i++)
        if (strcmp(name, misuses[i].name) == 0)
            run_misuse(&misuses[i]);
    if (strcmp(name, "work_out") == 0)
        return work_out(WORKOUT_ROUNDS) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (strcmp(name, "list_bad_accesses") == 0)
        list_bad_accesses();
    else if (strcmp(name, "hold_pointer") == 0)
        hold_pointer();
    else if (strcmp(name, "list_losses") == 0)
        list_losses();
    else if (strcmp(name, "depend_on_unset_memory") == 0)
        depend_on_unset_memory();
    else if (strcmp(name, "write_freed_node") == 0)
        write_freed_node();
    else if (!lose_pointer(name))
        return EXIT_USAGE;
    return EXIT_SUCCESS;
}
