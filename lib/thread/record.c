#include "thread/record.h"

#include "os/os.h"

/* Any thread reads and writes these. Both tables go by number, and start at 1. */
static _Atomic unsigned numbers_issued;
static struct tn_thread *_Atomic records[TN_MAX_THREADS] TN_TABLE;

/* A record is occupied while its tenancy is this process's generation, which each fork raises. */
static _Atomic uint32_t tenancies[TN_MAX_THREADS] TN_TABLE;
static uint32_t generation = 1; /* written only while the process has one thread */

static struct tn_thread *make_record(void)
{
    if (numbers_issued >= TN_MAX_THREADS - 1)
        return nullptr;
    struct tn_thread *const record = tn_os_map(TN_THREAD_RECORD_BYTES, 1);
    const unsigned number = record ? ++numbers_issued : 0;
    if (number >= TN_MAX_THREADS)
        tn_os_unmap(record, tn_os_page_bytes());
    if (!record || number >= TN_MAX_THREADS)
        return nullptr;
    record->is_outside = true;
    record->signals = TN_SIGNAL_FENCE;
    record->leaves_quickly = !tn_race_needs_notes();
    record->number = number;
    tenancies[number] = generation;
    records[number] = record;
    return record;
}

static unsigned last_number(void)
{
    return (unsigned)tn_min(numbers_issued, TN_MAX_THREADS - 1);
}

struct tn_thread *tn_record_occupy(void)
{
    for (unsigned number = 1, last = last_number(); number <= last; number++) {
        struct tn_thread *const record = records[number];
        uint32_t tenancy = tenancies[number];
        if (record && tenancy != generation &&
            atomic_compare_exchange_strong(&tenancies[number], &tenancy, generation))
            return record;
    }
    return make_record();
}

void tn_record_vacate(const struct tn_thread *record)
{
    tenancies[record->number] = 0;
}

void tn_records_vacate_others(const struct tn_thread *own)
{
    tenancies[own->number] = ++generation;
}

struct tn_thread *tn_record_numbered(unsigned number)
{
    return records[number];
}

struct tn_thread *tn_record_next(const struct tn_thread *previous)
{
    for (unsigned number = previous ? previous->number + 1U : 1; number <= last_number(); number++)
        if (records[number])
            return records[number];
    return nullptr;
}

struct tn_thread *_Atomic const *tn_records_table(void)
{
    return records;
}
