#include "check/watch_report.h"

#include "os/message.h"
#include "os/site.h"
#include "os/unwind.h"

#include <stdlib.h>
#include <unistd.h>

/* tarn's own frames, and a screenful of the program's. */
enum { MAX_SHOWN_FRAMES = 32 };

static void write_fault(struct tn_fault fault)
{
    struct tn_message line = {.length = 0};
    tn_message_format(&line, "tarn: %s", fault.name);
    if (fault.address)
        tn_message_format(&line, " at %p", fault.address);
    if (fault.address && fault.memory)
        tn_message_format(&line, ", offset %td in an allocation of %zu bytes",
                          (const char *)fault.address - (const char *)fault.memory, fault.size);
    tn_message_send(&line);
}

static void write_pool(const char *role, const struct tn_identity *identity)
{
    struct tn_message line = {.length = 0};
    if (identity->tag[0]) {
        tn_message_format(&line, "  %s \"", role);
        tn_message_escape(&line, identity->tag, sizeof identity->tag - 1);
        tn_message_format(&line, "\", created at ");
    } else {
        tn_message_format(&line, "  %s with no tag, created at ", role);
    }
    char site[TN_SITE_TEXT_BYTES];
    tn_site_describe(identity->site, site);
    tn_message_escape(&line, site, sizeof site);
    tn_message_send(&line);
}

static void write_stack(void)
{
    void *frames[MAX_SHOWN_FRAMES];
    const size_t count = tn_unwind(frames, MAX_SHOWN_FRAMES);
    struct tn_message line = {.length = 0};
    tn_message_format(&line, "  %s", count ? "found in:" : "no stack trace: there is no unwinder");
    tn_message_send(&line);
    for (size_t i = 0; i < count; i++) {
        char site[TN_SITE_TEXT_BYTES];
        tn_site_describe(frames[i], site);
        line.length = 0;
        tn_message_format(&line, "    ");
        tn_message_escape(&line, site, sizeof site);
        tn_message_send(&line);
    }
}

void tn_report_fault(struct tn_fault fault, const struct tn_identity *pool,
                     const struct tn_identity *holder)
{
    /* The first report stays whole. */
    static atomic_flag is_reporting = ATOMIC_FLAG_INIT;
    static TN_THREAD_LOCAL bool is_reporter;
    while (!is_reporter && atomic_flag_test_and_set(&is_reporting))
        pause();
    is_reporter = true;

    write_fault(fault);
    if (pool)
        write_pool("in pool", pool);
    if (holder)
        write_pool("held by pool", holder);
    write_stack();
    abort();
}
