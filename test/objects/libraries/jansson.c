#include "objects/libraries/library.h"

#include <jansson.h>

enum { RECENT_COUNT = 32 };

/* The hooks take no argument of the program's. */
static tarn_pool *hooked_pool;
static json_t *recent;

static void *allocate(size_t size)
{
    return tarn_object_alloc(hooked_pool, size);
}

bool library_open(tarn_pool *pool)
{
    hooked_pool = pool;
    json_set_alloc_funcs(allocate, tarn_object_free);
    recent = json_array();
    return recent != nullptr;
}

bool library_operate(unsigned number)
{
    json_t *const sent = json_pack("{s:i, s:[s, b]}", "id", (int)number, "tags", "news", 1);
    char *const text = json_dumps(sent, 0);
    json_t *const received = text ? json_loads(text, 0, nullptr) : nullptr;
    const bool is_right = json_equal(sent, received);
    tarn_object_free(text);
    json_decref(sent);
    if (json_array_size(recent) == RECENT_COUNT)
        json_array_remove(recent, 0);
    return json_array_append_new(recent, received) == 0 && is_right;
}

/* Building a value has no error but its result. */
bool library_exhaust(void)
{
    while (json_array_append_new(recent, json_string("one more")) == 0) {
    }
    return json_array_size(recent) > RECENT_COUNT;
}
