#include "os/site.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

bool tn_site_locate(const void *address, struct tn_code_place *place)
{
    Dl_info info;
    if (!dladdr(address, &info) || !info.dli_fbase)
        return false;
    const ElfW(Ehdr) *const header = info.dli_fbase;
    const uintptr_t base = (uintptr_t)header;
    place->is_in_program = base + header->e_phoff == getauxval(AT_PHDR);
    /* For the program itself dladdr gives argv[0], which servers overwrite. */
    place->file = place->is_in_program ? (const char *)getauxval(AT_EXECFN) : info.dli_fname;
    place->symbol = info.dli_sname;
    place->offset = (uintptr_t)address - (header->e_type == ET_EXEC ? 0 : base);
    return true;
}

void tn_site_describe(const void *site, char text[static TN_SITE_TEXT_BYTES])
{
    /* The return address itself may belong to the next line. */
    struct tn_code_place call;
    if (!site || !tn_site_locate((const char *)site - 1, &call))
        snprintf(text, TN_SITE_TEXT_BYTES, "%p", site);
    else if (call.symbol)
        snprintf(text, TN_SITE_TEXT_BYTES, "%s+0x%" PRIxPTR " (%s)", call.file, call.offset,
                 call.symbol);
    else
        snprintf(text, TN_SITE_TEXT_BYTES, "%s+0x%" PRIxPTR, call.file, call.offset);
}
