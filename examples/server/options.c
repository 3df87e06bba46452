#include "options.h"

#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tarn/tarn.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    KIB = 1024,
    DEFAULT_PORT = 8080,
    DEFAULT_TIMEOUT_SECONDS = 30,
    DEFAULT_LIMIT_BYTES = KIB * KIB,
    MIN_LIMIT_BYTES = 64 * KIB, /* room for the largest request head, its copy and a reply */
    MAX_THREADS = 1024,
    MAX_TIMEOUT_SECONDS = 24 * 60 * 60 /* keeps milliseconds within an int */
};

static const char usage[] =
    "Usage: server [OPTION]...\n"
    "Serves GET / and POST /echo. Its pool tree is at /pools, /pools.json and /pools.folded,\n"
    "and at /metrics for Prometheus.\n"
    "\n"
    "  --address HOST     where to listen (127.0.0.1)\n"
    "  --port NUMBER      0 picks a free port (8080)\n"
    "  --threads NUMBER   worker threads (one per processor)\n"
    "  --timeout SECONDS  how long a request, or a pause between two, may take (30)\n"
    "  --limit SIZE       the most memory that one connection may hold (1M)\n"
    "  --max-free SIZE    the most free memory that the process keeps (tarn decides)\n"
    "\n"
    "A SIZE looks like 65536, 64k, 1.5M, '64 MiB' or unlimited. Units are powers of 1024.\n";

static unsigned parse_number(const char *option, const char *text, unsigned min, unsigned max)
{
    char *end;
    const unsigned long number = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number < min || number > max)
        errx(EXIT_USAGE, "%s: '%s' is not a number from %u to %u", option, text, min, max);
    return (unsigned)number;
}

/* Returns the bytes in a unit such as "", "B", "k", "MB" or "GiB", or 0 if there is no such unit.
 */
static double unit_bytes(const char *unit)
{
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    if (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0)
        return 0;
    double bytes = 1;
    for (const char *prefix = "KMGT"; *prefix; prefix++) {
        bytes *= (double)KIB;
        if (toupper((unsigned char)*unit) == *prefix)
            return bytes;
    }
    return 0;
}

static size_t parse_size(const char *option, const char *text)
{
    if (strcasecmp(text, "unlimited") == 0)
        return TARN_UNLIMITED;
    char *end;
    const double number = strtod(text, &end);
    const double unit = unit_bytes(end + strspn(end, " "));
    if (end == text || !(number >= 0) || unit == 0)
        errx(EXIT_USAGE, "%s: '%s' is not a size such as 65536, 64k or 1.5 MiB", option, text);
    if (number * unit >= (double)SIZE_MAX)
        errx(EXIT_USAGE, "%s: '%s' is too large; try 'unlimited'", option, text);
    return (size_t)(number * unit);
}

struct options options_parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"address", required_argument, nullptr, 'a'}, {"port", required_argument, nullptr, 'p'},
        {"threads", required_argument, nullptr, 'j'}, {"timeout", required_argument, nullptr, 't'},
        {"limit", required_argument, nullptr, 'l'},   {"max-free", required_argument, nullptr, 'm'},
        {"help", no_argument, nullptr, 'h'},          {nullptr, 0, nullptr, 0}};
    struct options options = {.address = "127.0.0.1",
                              .port = DEFAULT_PORT,
                              .threads = (unsigned)sysconf(_SC_NPROCESSORS_ONLN),
                              .timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
                              .limit_bytes = DEFAULT_LIMIT_BYTES};

    for (int key; (key = getopt_long(argc, argv, "h", known, nullptr)) != -1;) {
        switch (key) {
        case 'a':
            options.address = optarg;
            break;
        case 'p':
            options.port = parse_number("--port", optarg, 0, UINT16_MAX);
            break;
        case 'j':
            options.threads = parse_number("--threads", optarg, 1, MAX_THREADS);
            break;
        case 't':
            options.timeout_seconds = parse_number("--timeout", optarg, 1, MAX_TIMEOUT_SECONDS);
            break;
        case 'l':
            options.limit_bytes = parse_size("--limit", optarg);
            if (options.limit_bytes < MIN_LIMIT_BYTES)
                errx(EXIT_USAGE, "--limit: '%s' is below %d KiB", optarg, MIN_LIMIT_BYTES / KIB);
            break;
        case 'm':
            options.has_max_free = true;
            options.max_free_bytes = parse_size("--max-free", optarg);
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            errx(EXIT_USAGE, "try --help");
        }
    }
    if (optind < argc)
        errx(EXIT_USAGE, "unexpected argument '%s'; try --help", argv[optind]);
    return options;
}
