/* Naming a place in the program's code. These functions take the dynamic loader's lock. */
#ifndef TN_OS_SITE_H
#define TN_OS_SITE_H

#include "os/base.h"

/* Room for a long path and a function's name. More is cut. */
constexpr unsigned TN_SITE_TEXT_BYTES = 384;

/* The strings last as long as the file stays loaded. */
struct tn_code_place {
    const char *file;
    const char *symbol; /* NULL unless it is exported */
    uintptr_t offset;   /* the address as the file's own tables give it */
    bool is_in_program; /* rather than in a shared object */
};

/* Returns false if no loaded file holds `address`, and always in a static program. */
bool tn_site_locate(const void *address, struct tn_code_place *place);

/* Describes the call that returns to `site`, as "FILE+0xOFFSET", which addr2line resolves, and then
 * " (FUNCTION)" if that is exported. */
void tn_site_describe(const void *site, char text[static TN_SITE_TEXT_BYTES]);

#endif
