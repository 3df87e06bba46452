#include "inspect/shares.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { ROLLUP_BYTES = 1024, DECIMAL = 10 };

const char *const tn_share_names[] = {"inside pools", "in tarn's free memory and records",
                                      "outside pools (malloc, stacks, code and other mappings)"};
const char *const tn_share_keys[] = {"pools", "free", "outside"};

size_t tn_share_bytes(const struct tn_shares *shares, enum tn_share share)
{
    if (share == TN_SHARE_OUTSIDE)
        return tn_excess(shares->total_bytes, shares->inside_bytes + shares->spare_bytes);
    return share == TN_SHARE_INSIDE ? shares->inside_bytes : shares->spare_bytes;
}

void tn_shares_print(struct tn_report *report, const struct tn_shares *shares)
{
    const enum tn_share last = shares->total_bytes ? TN_SHARE_OUTSIDE : TN_SHARE_INSIDE;
    for (enum tn_share share = TN_SHARE_INSIDE; share <= last; share++)
        tn_report_print(report, "%10s %s\n", tn_size_text(tn_share_bytes(shares, share)).text,
                        tn_share_names[share]);
}

static size_t field_bytes(const char *text, const char *key)
{
    const char *const line = strstr(text, key);
    return line ? strtoul(line + strlen(key), nullptr, DECIMAL) * TN_KIB : 0;
}

struct tn_rollup tn_rollup_read(const char *path)
{
    char text[ROLLUP_BYTES] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (struct tn_rollup){};
    if (read(file, text, sizeof text - 1) < 0)
        text[0] = '\0';
    close(file);
    return (struct tn_rollup){field_bytes(text, "\nRss:"), field_bytes(text, "\nAnonymous:"),
                              field_bytes(text, "\nLazyFree:")};
}
