#include "look.h"

#include "heap/shelves.h"
#include "inspect/counters.h"

#include <inttypes.h>
#include <limits.h>

enum { SEARCHED_BYTES = TN_PAGE_BYTES, RECORDS_PER_READ = 256 };

/* Adds a copy, or complains that it cannot be read. Only the lasting fields of `seen` are set. */
static void admit(struct image *image, uintptr_t address, const struct tn_anchor *seen,
                  struct copies *copies)
{
    if (seen->word_bytes != sizeof(void *))
        complain(nullptr,
                 "the tarn at 0x%" PRIxPTR " has %" PRIu32
                 "-bit words, and this tarn-inspect %zu; use one that was built like the program",
                 address, seen->word_bytes * CHAR_BIT, sizeof(void *) * CHAR_BIT);
    else if (seen->layout_version != TN_LAYOUT_VERSION)
        complain(nullptr,
                 "the tarn at 0x%" PRIxPTR " has layout version %" PRIu32
                 ", and this tarn-inspect reads %u; use the one of that tarn's release",
                 address, seen->layout_version, TN_LAYOUT_VERSION);
    else if (seen->shape != tn_anchor_shape())
        complain(nullptr,
                 "the tarn at 0x%" PRIxPTR
                 " has another layout; use the tarn-inspect that was built with it",
                 address);
    else if (copies->count == MAX_COPIES ||
             !image_read(image, address, &copies->anchors[copies->count], sizeof *seen))
        complain(nullptr,
                 "the tarn at 0x%" PRIxPTR " is left out: it is one too many, or cut short",
                 address);
    else
        copies->count++;
}

/* Returns how many anchors it has met. */
static size_t search(struct image *image, struct tn_extent range, struct copies *copies)
{
    size_t count = 0;
    for (size_t done = 0, part; done < range.bytes; done += part) {
        char bytes[SEARCHED_BYTES];
        part = tn_min(range.bytes - done, sizeof bytes);
        if (!image_read(image, range.start + done, bytes, part))
            continue;
        for (size_t offset = 0; offset + offsetof(struct tn_anchor, world) <= part;
             offset += TN_ANCHOR_ALIGNMENT_BYTES) {
            if (memcmp(bytes + offset, TN_ANCHOR_MAGIC, sizeof TN_ANCHOR_MAGIC) != 0)
                continue;
            struct tn_anchor seen;
            memcpy(&seen, bytes + offset, offsetof(struct tn_anchor, world));
            if (seen.self == range.start + done + offset) {
                admit(image, (uintptr_t)seen.self, &seen, copies);
                count++;
            }
        }
    }
    return count;
}

bool find_copies(struct image *image, const char *what, struct copies *copies)
{
    size_t count = 0;
    copies->count = 0;
    for (size_t i = 0; i < image->data_count; i++)
        count += search(image, image->data[i], copies);
    if (count == 0)
        complain(nullptr, "found no tarn in %s; it must have version 0.2 or later", what);
    if (copies->count > 1)
        complain(nullptr, "%s has %zu copies of tarn; their pools and figures are shown together",
                 what, copies->count);
    return copies->count > 0;
}

bool copies_remain(struct image *image, const struct copies *copies)
{
    for (size_t i = 0; i < copies->count; i++) {
        struct tn_anchor now;
        const struct tn_anchor *const anchor = &copies->anchors[i];
        if (image->source.refresh)
            image->source.refresh(&image->source);
        if (!image_read(image, (uintptr_t)anchor->self, &now, sizeof now) ||
            now.self != anchor->self || now.world != anchor->world)
            return false;
    }
    return true;
}

static size_t read_counter(struct image *image, uintptr_t address)
{
    size_t value;
    return image_read(image, address, &value, sizeof value) ? value : 0;
}

/* Records are numbered densely, so the first stretch of the table that is empty ends it. */
static void read_threads(struct image *image, uintptr_t table, struct tn_counters *counters)
{
    bool has_records = true;
    for (size_t first = 0; first < TN_MAX_THREADS && has_records; first += RECORDS_PER_READ) {
        uintptr_t records[RECORDS_PER_READ];
        if (!image_read(image, table + first * sizeof *records, records, sizeof records))
            return;
        has_records = false;
        for (size_t i = 0; i < RECORDS_PER_READ; i++) {
            struct tn_thread_cache record;
            if (records[i] && image_read(image, records[i], &record, sizeof record)) {
                tn_counters_add_thread(counters, &record);
                has_records = true;
            }
        }
    }
}

/* What a cut core file lacks counts as 0. */
static struct tn_counters read_counters(struct tn_report *report, struct image *image,
                                        const struct tn_anchor *anchor)
{
    struct tn_counters counters = {.allocator_bytes = read_counter(image, anchor->guests_counter),
                                   .metadata_bytes = read_counter(image, anchor->metadata_counter),
                                   .quarantine_bytes =
                                       read_counter(image, anchor->quarantine_counter)};
    struct tn_shelves shelves;
    if (image_read(image, anchor->shelves, &shelves, sizeof shelves))
        counters.pages = tn_pages_totals_in(&shelves);
    size_t bytes;
    tn_central_books(&bytes);
    const char *const space = tn_report_take(report, 1, bytes + TN_CACHE_LINE_BYTES);
    void *const books = (void *)tn_round_up((uintptr_t)space, TN_CACHE_LINE_BYTES);
    if (space && image_read(image, anchor->central_books, books, bytes))
        counters.central = tn_central_totals_in(books);
    read_threads(image, anchor->records_table, &counters);
    return counters;
}

struct look take_look(struct tn_report *report, struct tn_snapshot *snapshot,
                      const struct copies *copies, struct tn_rollup rollup)
{
    struct look look = {};
    const struct tn_snapshot before = *snapshot;
    size_t lazy_bytes = 0;
    for (size_t i = 0; i < copies->count; i++) {
        const struct tn_counters counters =
            read_counters(report, (struct image *)snapshot->source, &copies->anchors[i]);
        tn_counters_add_up(&counters, &look.heap);
        lazy_bytes += counters.pages.lazy_bytes;
        tn_snapshot_add(report, snapshot, copies->anchors[i].world, true);
    }
    look.pool_count = snapshot->count - before.count;
    look.shares = (struct tn_shares){
        rollup.resident_bytes, snapshot->resident_bytes - before.resident_bytes,
        look.heap.free_bytes + look.heap.fragment_bytes + look.heap.metadata_bytes};
    /* The kernel may have taken lazy pages, and free ones may never have been touched. */
    if (rollup.resident_bytes > 0) {
        struct tn_shares *const shares = &look.shares;
        shares->inside_bytes = tn_min(shares->inside_bytes, rollup.anonymous_bytes);
        shares->spare_bytes = tn_min(shares->spare_bytes - tn_excess(lazy_bytes, rollup.lazy_bytes),
                                     rollup.anonymous_bytes - shares->inside_bytes);
    }
    return look;
}
