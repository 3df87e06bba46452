#include "os/own_code.h"

#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

/* A library's code is one segment. */
struct code {
    uintptr_t start;
    size_t bytes;
};

/* Constant after tn_own_code_locate. */
static struct code library;
static struct code drop_in;

static int note_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    const char *const slash = strrchr(object->dlpi_name, '/');
    const char *const name = slash ? slash + 1 : object->dlpi_name;
    struct code *const code = strstr(name, "libtarn.so") == name       ? &library
                              : strstr(name, "libtarn-apr.so") == name ? &drop_in
                                                                       : nullptr;
    for (size_t i = 0; code && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            *code = (struct code){object->dlpi_addr + segment->p_vaddr, segment->p_memsz};
    }
    return 0;
}

static void locate(void)
{
    dl_iterate_phdr(note_object, nullptr);
}

void tn_own_code_locate(void)
{
    static pthread_once_t located = PTHREAD_ONCE_INIT;
    pthread_once(&located, locate);
}

bool tn_own_code_contains(const void *address)
{
    return (uintptr_t)address - library.start < library.bytes ||
           (uintptr_t)address - drop_in.start < drop_in.bytes;
}

bool tn_own_code_has_drop_in(void)
{
    return drop_in.bytes > 0;
}
