/* One report on its way to a stream: its working memory, its text and its first error. After an
 * error, printing does nothing. */
#ifndef TN_TEXT_REPORT_H
#define TN_TEXT_REPORT_H

#include "text/scratch.h"

#include <stdio.h>

/* Enough that an unbuffered stream sees few writes, and little enough for a small stack. */
constexpr unsigned TN_REPORT_BUFFER_BYTES = 4096;

struct tn_report {
    FILE *out; /* or NULL, for the descriptor */
    int descriptor;
    struct tn_scratch scratch;
    int error; /* an errno value, or 0 */
    int caller_errno;
    int cancel_state;
    size_t length;
    char buffer[TN_REPORT_BUFFER_BYTES];
};

/* Between these two the thread cannot be cancelled, which would leak the working memory. The end
 * flushes the stream, and returns 0, or -1 with errno set. */
void tn_report_begin(struct tn_report *report, FILE *out);
int tn_report_end(struct tn_report *report);

/* Begins a report to a descriptor. It takes none of the C library's locks, so a signal handler may
 * write one. Whatever prints to a report must likewise do without malloc and streams. */
void tn_report_begin_raw(struct tn_report *report, int descriptor);

void tn_report_fail(struct tn_report *report, int error);

/* Working memory that lasts until the end, or NULL with the report failed. */
void *tn_report_take(struct tn_report *report, size_t count, size_t size);

void tn_report_write(struct tn_report *report, const char *text, size_t length);
void tn_report_put(struct tn_report *report, const char *text);
void tn_report_number(struct tn_report *report, size_t number);

/* For short texts of tarn's own: 255 bytes at most. */
__attribute__((format(printf, 2, 3))) void tn_report_print(struct tn_report *report,
                                                           const char *format, ...);

/* A size for people, such as "1.5 MiB", in any locale. */
struct tn_size_text {
    char text[sizeof "1023.9 KiB"];
};

struct tn_size_text tn_size_text(size_t bytes);

#endif
