/* The steps that workloads are made of. */
#ifndef BENCH_WORKLOADS_STEPS_H
#define BENCH_WORKLOADS_STEPS_H

#include "backend.h"
#include "workloads/workloads.h"

enum {
    CONNECTION_BYTES = 96,
    CONNECTION_OBJECTS = 4,
    REQUESTS_PER_CONNECTION = 4,
    FILE_BYTES = 64,
    REQUEST_OBJECTS = 48,
    LOG_ENTRY_BYTES = 32,
    SMALLEST_BLOCK_BYTES = 4 * KIB,
    SMALLEST_PAGE_BYTES = 4 * KIB,
    /* Primes, so that successive pools start at different places among the small sizes. */
    CONNECTION_STRIDE = 7,
    REQUEST_STRIDE = 61,
};

/* The parent of every workload's pools; set before a workload starts. */
extern pool *root;

/* Makes memory real, to the compiler and the kernel. */
HOT char *touch(void *memory)
{
    *(volatile char *)memory = 1;
    return memory;
}

HOT char *use(pool *p, size_t size)
{
    return touch(pool_alloc(p, size));
}

/* Makes all of the allocation resident. */
HOT void use_pages(pool *p, size_t size)
{
    char *const memory = use(p, size);
    if (!BACKEND_HAS_MEMORY)
        return;
    for (size_t offset = SMALLEST_PAGE_BYTES; offset < size; offset += SMALLEST_PAGE_BYTES)
        touch(memory + offset);
    touch(memory + size - 1);
}

/* From SMALLEST_BLOCK_BYTES up, with each doubling as likely as the next. */
HOT size_t random_block_bytes(unsigned octaves)
{
    const size_t base = (size_t)SMALLEST_BLOCK_BYTES << next_random() % octaves;
    return base + next_random() % base;
}

/* Returns the start of a run of SMALL_RUN sizes. */
HOT const uint16_t *small_run(unsigned offset)
{
    return small_sizes + offset % SMALL_RUN;
}

HOT void use_small(pool *p, unsigned offset, unsigned count)
{
    for (const uint16_t *size = small_run(offset), *const end = size + count; size < end; size++)
        use(p, *size);
}

HOT cleanup *defer(pool *p, void *data)
{
    cleanups_owed++;
    return pool_defer(p, data);
}

HOT void cancel(pool *p, cleanup *handle, void *data)
{
    cleanups_owed--;
    pool_cancel(p, handle, data);
}

/* Gives a new pool one object and one cleanup. */
HOT pool *accept_into(pool *connection)
{
    defer(connection, use(connection, CONNECTION_BYTES));
    return connection;
}

HOT pool *open_in(pool *connection, unsigned number)
{
    use_small(accept_into(connection), number * CONNECTION_STRIDE, CONNECTION_OBJECTS);
    return connection;
}

HOT void serve_in(pool *request, unsigned number)
{
    char *const file = use(request, FILE_BYTES);
    cleanup *const closer = defer(request, file);
    use_small(request, number * REQUEST_STRIDE, REQUEST_OBJECTS);
    defer(request, use(request, LOG_ENTRY_BYTES));
    cancel(request, closer, file);
}

HOT void serve_request(pool *connection, unsigned number)
{
    pool *const request = pool_create(connection);
    serve_in(request, number);
    pool_destroy(request);
}

/* The whole life of a connection in a new pool. */
HOT void run_connection(pool *connection, unsigned number, unsigned requests)
{
    open_in(connection, number);
    for (unsigned i = 0; i < requests; i++)
        serve_request(connection, number * requests + i);
    pool_destroy(connection);
}

#endif
