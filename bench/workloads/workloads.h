/* Every workload. docs/performance.md says what each does. */
#ifndef BENCH_WORKLOADS_WORKLOADS_H
#define BENCH_WORKLOADS_WORKLOADS_H

/* A batch returns how many units of work it did, and may be run any number of times. */
typedef long batch(void);

/* A probe runs once, and returns its own figure. */
typedef double probe(void);

/* connections.c */
batch churn, tagged, connection, limited, one_allocator, own_allocator, max_free_zero, crowd;
batch churn_sites, churn_parents, interleaved;
probe create_tail, destroy_tail;
void close_crowd(void);

/* threads.c */
batch shared, shared_allocator, many_threads, handoff;

/* memory.c */
batch alloc, zeroed, aligned, doubling, append, buffers, nodes, regrow;
probe grow;

/* objects.c */
batch objects, growing_objects, large_objects;

/* server.c */
probe server_cpu, server_memory;

/* bystander.c */
probe beside_scrape, beside_dump, beside_trim, beside_destroy;

/* text.c */
batch strings, joined, format;

/* lists.c */
batch cancels, wide, deep;

/* replay.c: the trace is on standard input. */
batch replay;

/* footprint.c */
probe mem_tiny, mem_idle, mem_request, mem_burst, mem_survivors;

#endif
