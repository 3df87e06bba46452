/* Copying, joining and formatting HTTP headers. */
#include "workloads/steps.h"

enum {
    HEADER_WORDS = 8,
    COPY_CLEARS_PER_BATCH = 2000,
    COPIES_PER_CLEAR = 32,
    LINE_CLEARS_PER_BATCH = 500,
    LINES_PER_CLEAR = 16,
};

/* Names and values in turn; volatile hides their lengths from the compiler. */
static const char *volatile words[HEADER_WORDS] = {
    "Host",
    "example.org",
    "Accept-Encoding",
    "gzip, deflate, br",
    "User-Agent",
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Connection",
    "keep-alive"};

enum manner { COPY, JOIN, FORMAT };

HOT const char *word(int number)
{
    return words[number % HEADER_WORDS];
}

HOT long make_strings(enum manner manner, int clears, int strings_per_clear)
{
    pool *p = pool_create(root);
    for (int i = 0; i < clears; i++) {
        for (int k = 0; k < strings_per_clear; k++) {
            const volatile char *text;
            if (manner == COPY)
                text = pool_strdup(p, word(k));
            else if (manner == JOIN)
                text = pool_join(p, word(2 * k), ": ", word(2 * k + 1), "\r\n");
            else
                text = pool_printf(p, "%s: %s; n=%d", word(2 * k), word(2 * k + 1), i * k);
            (void)*text;
        }
        p = pool_clear(p);
    }
    pool_destroy(p);
    return (long)clears * strings_per_clear;
}

long strings(void)
{
    return make_strings(COPY, COPY_CLEARS_PER_BATCH, COPIES_PER_CLEAR);
}

long joined(void)
{
    return make_strings(JOIN, LINE_CLEARS_PER_BATCH, LINES_PER_CLEAR);
}

long format(void)
{
    return make_strings(FORMAT, LINE_CLEARS_PER_BATCH, LINES_PER_CLEAR);
}
