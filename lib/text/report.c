#include "text/report.h"

#include "os/base.h"
#include "text/digits.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

enum { PRINTED_BYTES = 256, TENTHS = 10 };

void tn_report_begin_raw(struct tn_report *report, int descriptor)
{
    *report = (struct tn_report){.descriptor = descriptor, .caller_errno = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &report->cancel_state);
}

void tn_report_begin(struct tn_report *report, FILE *out)
{
    tn_report_begin_raw(report, -1);
    report->out = out;
    report->error = out ? 0 : EINVAL;
}

void tn_report_fail(struct tn_report *report, int error)
{
    if (!report->error)
        report->error = error;
}

static bool send_buffer(const struct tn_report *report)
{
    if (report->out)
        return fwrite(report->buffer, 1, report->length, report->out) == report->length &&
               fflush(report->out) == 0;
    for (size_t sent = 0; sent < report->length;) {
        const ssize_t part =
            write(report->descriptor, report->buffer + sent, report->length - sent);
        if (part > 0)
            sent += (size_t)part;
        else if (part == 0 || errno != EINTR)
            return false;
    }
    return true;
}

static void flush(struct tn_report *report)
{
    /* A stream from fmemopen or fopencookie can fail with no cause. */
    errno = 0;
    if (!report->error && !send_buffer(report))
        report->error = errno ? errno : EIO;
    report->length = 0;
}

int tn_report_end(struct tn_report *report)
{
    flush(report);
    tn_scratch_release(&report->scratch);
    pthread_setcancelstate(report->cancel_state, &report->cancel_state);
    errno = report->error ? report->error : report->caller_errno;
    return report->error ? -1 : 0;
}

void *tn_report_take(struct tn_report *report, size_t count, size_t size)
{
    void *const memory = tn_scratch_take(&report->scratch, count, size);
    if (!memory)
        tn_report_fail(report, ENOMEM);
    return memory;
}

void tn_report_write(struct tn_report *report, const char *text, size_t length)
{
    while (length > 0 && !report->error) {
        const size_t part = tn_min(length, sizeof report->buffer - report->length);
        memcpy(report->buffer + report->length, text, part);
        report->length += part;
        text += part;
        length -= part;
        if (report->length == sizeof report->buffer)
            flush(report);
    }
}

void tn_report_put(struct tn_report *report, const char *text)
{
    tn_report_write(report, text, strlen(text));
}

void tn_report_number(struct tn_report *report, size_t number)
{
    char text[sizeof "18446744073709551615"];
    const size_t length = tn_decimal_length(number);
    tn_write_decimal(text + length, number);
    tn_report_write(report, text, length);
}

void tn_report_print(struct tn_report *report, const char *format, ...)
{
    char text[PRINTED_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tn_report_put(report, text);
}

struct tn_size_text tn_size_text(size_t bytes)
{
    struct tn_size_text size;
    if (bytes < TN_KIB) {
        snprintf(size.text, sizeof size.text, "%zu B", bytes);
        return size;
    }
    const char *prefix = "KMGTPE";
    for (; bytes >= TN_MIB; bytes /= TN_KIB)
        prefix++;
    snprintf(size.text, sizeof size.text, "%zu.%zu %ciB", bytes / TN_KIB,
             bytes % TN_KIB * TENTHS / TN_KIB, *prefix);
    return size;
}
