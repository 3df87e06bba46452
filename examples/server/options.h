/* The server's command line. */
#ifndef SERVER_OPTIONS_H
#define SERVER_OPTIONS_H

#include <stddef.h>

struct options {
    const char *address;
    unsigned port; /* 0 lets the kernel choose */
    unsigned threads;
    unsigned timeout_seconds;
    size_t limit_bytes; /* for each connection */
    bool has_max_free;
    size_t max_free_bytes;
};

/* Exits after --help, or with a message after a mistake. */
struct options options_parse(int argc, char **argv);

#endif
