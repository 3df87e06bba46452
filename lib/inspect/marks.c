#include "inspect/marks.h"

#include "heap/block.h"

#include <string.h>

/* The blocks of one page get neighbouring places, which saves most cache misses. A probe steps past
 * such a run, and by an odd distance, so that it can reach every place. */
enum { PROBE_STEP = TN_PAGE_BYTES / TN_SMALLEST_CLASS_BYTES + 1 };

void tn_marks_begin(struct tn_marks *marks)
{
    *marks = (struct tn_marks){.places = marks->first_places, .bits = TN_MARKS_FIRST_BITS};
}

void tn_marks_end(struct tn_marks *marks)
{
    tn_scratch_release(&marks->scratch);
}

static struct tn_mark *place_of(struct tn_mark *places, unsigned bits, uintptr_t address)
{
    const size_t mask = ((size_t)1 << bits) - 1;
    size_t index =
        tn_hash(address / TN_PAGE_BYTES, bits) + address % TN_PAGE_BYTES / TN_SMALLEST_CLASS_BYTES;
    while (places[index & mask].address && places[index & mask].address != address)
        index += PROBE_STEP;
    return &places[index & mask];
}

static bool grow(struct tn_marks *marks)
{
    struct tn_scratch scratch = {};
    const unsigned bits = marks->bits + 1;
    struct tn_mark *const places = tn_scratch_take(&scratch, (size_t)1 << bits, sizeof *places);
    if (!places)
        return false;
    /* Writing first spares each page a second fault. */
    memset(places, 0, sizeof *places << bits);
    for (size_t i = 0; i < (size_t)1 << marks->bits; i++)
        if (marks->places[i].address)
            *place_of(places, bits, marks->places[i].address) = marks->places[i];
    tn_scratch_release(&marks->scratch);
    marks->scratch = scratch;
    marks->places = places;
    marks->bits = bits;
    return true;
}

size_t tn_marks_exchange(struct tn_marks *marks, uintptr_t address, size_t mark)
{
    if (!marks->is_full && marks->count == (size_t)1 << (marks->bits - 1))
        marks->is_full = !grow(marks);
    struct tn_mark *const place = place_of(marks->places, marks->bits, address);
    const size_t old_mark = place->mark;
    if (old_mark || !marks->is_full) {
        *place = (struct tn_mark){address, mark};
        marks->count += !old_mark;
    }
    return old_mark;
}
