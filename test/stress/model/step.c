/* The choice of the next operation. */
#include "stress/model/model.h"

/* A world keeps growing, or keeps turning over, for about this many operations. */
enum { SEASON_OPERATIONS = 2048 };

struct choice {
    operation *perform;
    size_t weight;
};

/* The commonest come first, since the search is linear. */
static const struct choice choices[] = {
    {op_alloc, 220}, {op_create, 140}, {op_register, 130}, {op_realloc, 60}, {op_query, 60},
    {op_copy, 55},   {op_destroy, 50}, {op_cancel, 50},    {op_aligned, 45}, {op_free, 40},
    {op_clear, 35},  {op_calloc, 30},  {op_reparent, 25},  {op_data, 18},    {op_run, 15},
    {op_tag, 15},    {op_handler, 10}, {op_allocator, 10}, {op_node, 8},     {op_heap, 5},
    {op_burst, 2},   {op_limit, 1},
};
enum { TOTAL_WEIGHT = 1024 };

void world_step(struct world *world)
{
    if (++world->operations % SEASON_OPERATIONS == 0)
        world->is_growing = one_in(world, 4);
    if (world->pool_count == 0) {
        op_create(world, nullptr);
        return;
    }
    const struct choice *choice = choices;
    for (size_t point = draw(world, TOTAL_WEIGHT); point >= choice->weight; choice++)
        point -= choice->weight;
    choice->perform(world, world->pools[draw(world, world->pool_count)]);
}
