#include "inspect/leaks.h"

#include "inspect/dump_text.h"
#include "inspect/figures.h"
#include "os/os.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES_PER_QUERY = 1024, ROLLUP_START_BYTES = 256, DECIMAL = 10 };

/* Returns 0 without /proc. */
static size_t process_resident_bytes(void)
{
    static const char key[] = "\nRss:";
    const int rollup = open("/proc/thread-self/smaps_rollup", O_RDONLY | O_CLOEXEC);
    if (rollup < 0)
        return 0;
    char start[ROLLUP_START_BYTES] = "";
    const char *const line = read(rollup, start, sizeof start - 1) > 0 ? strstr(start, key) : NULL;
    close(rollup);
    return line ? strtoul(line + strlen(key), NULL, DECIMAL) * TN_KIB : 0;
}

/* A large node may be mostly untouched. The page of a header never is. */
static size_t node_resident_bytes(tarn_memnode *node)
{
    if (tn_node_bytes(node) <= TN_PAGE_BYTES)
        return tn_node_bytes(node);
    const size_t page_bytes = (size_t)getpagesize();
    const uintptr_t end = (uintptr_t)tn_node_end(node);
    size_t bytes = 0;
    for (uintptr_t next = (uintptr_t)node; next < end;) {
        unsigned char states[PAGES_PER_QUERY];
        const uintptr_t first = tn_round_down(next, page_bytes);
        const size_t length = tn_min(end - first, PAGES_PER_QUERY * page_bytes);
        const bool is_known = mincore((void *)first, length, states) == 0;
        for (size_t page = 0; next < first + length; page++) {
            const uintptr_t page_end = tn_min(first + (page + 1) * page_bytes, end);
            bytes += !is_known || states[page] & 1 ? page_end - next : 0;
            next = page_end;
        }
    }
    return bytes;
}

static size_t pools_resident_bytes(struct tn_report *report)
{
    if (!tn_report_visit(report))
        return 0;
    size_t bytes = 0;
    for (struct tn_walk walk = tn_figures_walk(NULL); walk.pool; tn_walk_step(&walk, true)) {
        bytes += walk.pool->head.first_bytes;
        for (struct tn_block *block = walk.pool->block.next; block; block = block->next)
            bytes += node_resident_bytes(tn_node_of(block));
    }
    tn_figures_resume();
    return bytes;
}

static void print_share(struct tn_report *report, size_t bytes, const char *place)
{
    tn_report_print(report, "%10s %s\n", tn_size_text(bytes).text, place);
}

/* What a trim takes away was free, whichever tier had it. */
static void print_resident(struct tn_report *report)
{
    const size_t total_bytes = process_resident_bytes();
    const size_t trimmed_bytes = tarn_heap_trim();
    const size_t free_bytes =
        tn_min(trimmed_bytes, tn_excess(total_bytes, process_resident_bytes()));
    tarn_heap_stats heap;
    tarn_heap_get_stats(&heap, sizeof heap);
    const size_t spare_bytes = free_bytes + heap.fragment_bytes + heap.metadata_bytes;
    const size_t inside_bytes = pools_resident_bytes(report);

    tn_report_print(report, "tarn: process %ld at exit has %s resident:\n", (long)getpid(),
                    total_bytes ? tn_size_text(total_bytes).text : "an unknown amount");
    print_share(report, inside_bytes, "inside pools");
    if (total_bytes) {
        print_share(report, spare_bytes, "in tarn's free memory and records");
        print_share(report, tn_excess(total_bytes, inside_bytes + spare_bytes),
                    "outside pools (malloc, stacks, code and other mappings)");
    }
}

void tn_leaks_print(struct tn_report *report)
{
    print_resident(report);
    const struct tn_snapshot snapshot = tn_snapshot_take(report, NULL);
    tn_report_print(report, "tarn: %zu %s still alive\n", snapshot.count,
                    snapshot.count == 1 ? "pool is" : "pools are");
    if (snapshot.count > 0)
        tn_dump_text(report, snapshot);
}
