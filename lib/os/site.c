#include "os/site.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

void tn_site_describe(const void *site, char text[static TN_SITE_TEXT_BYTES])
{
    /* The return address itself may belong to the next line. */
    const uintptr_t call = (uintptr_t)site - 1;
    Dl_info info;
    void *found;
    if (!site || !dladdr1((void *)call, &info, &found, RTLD_DL_LINKMAP)) {
        snprintf(text, TN_SITE_TEXT_BYTES, "%p", site);
        return;
    }
    /* For the program itself dladdr gives argv[0], which servers overwrite. */
    const struct link_map *const object = found;
    const char *const file = object->l_name[0] ? object->l_name : (char *)getauxval(AT_EXECFN);
    const uintptr_t offset = call - object->l_addr;
    if (info.dli_sname)
        snprintf(text, TN_SITE_TEXT_BYTES, "%s+0x%" PRIxPTR " (%s)", file, offset, info.dli_sname);
    else
        snprintf(text, TN_SITE_TEXT_BYTES, "%s+0x%" PRIxPTR, file, offset);
}
