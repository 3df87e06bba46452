#include "os/pin.h"

#include "os/site.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

void tn_os_pin_library(void)
{
    static const char landmark;
    struct tn_code_place place;
    if (!tn_site_locate(&landmark, &place) || place.is_in_program)
        return;

    /* A direct call of dlopen would draw a linker warning in every static program. */
    const int saved_errno = errno;
    const void *const symbol = dlsym(RTLD_DEFAULT, "dlopen");
    void *(*open_object)(const char *file, int flags);
    memcpy(&open_object, &symbol, sizeof open_object);
    if (open_object)
        open_object(place.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    errno = saved_errno;
}
