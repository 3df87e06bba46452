#include "inspect/shares.h"

#include "os/base.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { ROLLUP_BYTES = 1024, DECIMAL = 10 };

size_t tn_shares_outside_bytes(const struct tn_shares *shares)
{
    return tn_excess(shares->total_bytes, shares->inside_bytes + shares->spare_bytes);
}

static void print_share(struct tn_report *report, size_t bytes, const char *place)
{
    tn_report_print(report, "%10s %s\n", tn_size_text(bytes).text, place);
}

void tn_shares_print(struct tn_report *report, const struct tn_shares *shares)
{
    print_share(report, shares->inside_bytes, "inside pools");
    if (shares->total_bytes) {
        print_share(report, shares->spare_bytes, "in tarn's free memory and records");
        print_share(report, tn_shares_outside_bytes(shares),
                    "outside pools (malloc, stacks, code and other mappings)");
    }
}

static size_t field_bytes(const char *text, const char *key)
{
    const char *const line = strstr(text, key);
    return line ? strtoul(line + strlen(key), NULL, DECIMAL) * TN_KIB : 0;
}

struct tn_rollup tn_rollup_read(const char *path)
{
    char text[ROLLUP_BYTES] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (struct tn_rollup){0};
    if (read(file, text, sizeof text - 1) < 0)
        text[0] = '\0';
    close(file);
    return (struct tn_rollup){field_bytes(text, "\nRss:"), field_bytes(text, "\nAnonymous:"),
                              field_bytes(text, "\nLazyFree:")};
}
