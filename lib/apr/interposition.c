#include "apr/interposition.h"

#include "os/base.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every libapr calls these from outside its pool code. */
static const char *const witnesses[] = {"apr_palloc", "apr_pool_initialize",
                                        "apr_pool_cleanup_register"};
#define WITNESS_COUNT (sizeof witnesses / sizeof *witnesses)

/* Any thread sets it. Two may both check. */
static atomic_bool has_passed;

/* No exit handler runs, since those of an APR program use pools. */
static _Noreturn void refuse(const char *library, const char *cause)
{
    fprintf(stderr, "libtarn-apr: cannot replace the pools of %s: %s\n", library, cause);
    _Exit(EXIT_FAILURE);
}

struct definition {
    const struct link_map *object; /* NULL if there is none */
    const char *path;
};

static struct definition definition_at(const void *address)
{
    Dl_info info;
    void *symbol;
    void *object;
    if (!address || !dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) ||
        !dladdr1(address, &info, &object, RTLD_DL_LINKMAP))
        return (struct definition){0};
    /* A program at a fixed address has a stub for each function whose address it takes. */
    const bool is_stub = symbol && ((const ElfW(Sym) *)symbol)->st_shndx == SHN_UNDEF;
    return (struct definition){is_stub ? NULL : object, info.dli_fname};
}

/* The value of an entry in the object's dynamic section, or 0. */
static uintptr_t dynamic_value(const struct link_map *object, int tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the object's base already, unless the section is read-only. */
static const void *dynamic_table(const struct link_map *object, int tag)
{
    const uintptr_t address = dynamic_value(object, tag);
    return (const void *)(address < object->l_addr ? address + object->l_addr : address);
}

static bool table_names(const struct link_map *object, int table_tag, int size_tag,
                        bool has_addends, const char *name)
{
    const char *const table = dynamic_table(object, table_tag);
    const ElfW(Sym) *const symbols = dynamic_table(object, DT_SYMTAB);
    const char *const names = dynamic_table(object, DT_STRTAB);
    const size_t table_bytes = dynamic_value(object, size_tag);
    const size_t entry_bytes = has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    for (size_t offset = 0; offset < table_bytes; offset += entry_bytes) {
        const uint64_t info = ((const ElfW(Rel) *)(const void *)(table + offset))->r_info;
        const uint64_t symbol = __ELF_NATIVE_CLASS == 64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
        if (strcmp(names + symbols[symbol].st_name, name) == 0)
            return true;
    }
    return false;
}

/* Whether the object leaves it to the loader to find the function. -Bsymbolic-functions shows in
 * nothing else. */
static bool imports(const struct link_map *object, const char *name)
{
    const bool has_addends = dynamic_value(object, DT_PLTREL) == DT_RELA;
    return table_names(object, DT_JMPREL, DT_PLTRELSZ, has_addends, name) ||
           table_names(object, DT_RELA, DT_RELASZ, true, name) ||
           table_names(object, DT_REL, DT_RELSZ, false, name);
}

/* A layer that comes second is never called, so this runs at load. It cannot stop a program that
 * has no APR: only one with pool functions of its own, ahead of these. */
__attribute__((constructor)) static void require_first_place(void)
{
    const struct link_map *const own = definition_at(&has_passed).object;
    for (size_t i = 0; i < WITNESS_COUNT; i++) {
        const struct definition first = definition_at(dlsym(RTLD_DEFAULT, witnesses[i]));
        if (first.object && first.object != own)
            refuse(first.path, first.object->l_prev
                                   ? "it is loaded first; link -ltarn-apr before it, or use "
                                     "LD_PRELOAD"
                                   : "APR is linked into it statically");
    }
}

void tn_apr_require_interposition(void)
{
    if (TN_LIKELY(TN_LOAD(has_passed)))
        return;
    require_first_place();
    const struct definition apr = definition_at(dlsym(RTLD_NEXT, "apr_vformatter"));
    if (!apr.object)
        refuse("libapr", "it is loaded first; link -ltarn-apr before it, or use LD_PRELOAD");
    if (imports(apr.object, "apr_palloc_debug"))
        refuse(apr.path, "it was built with --enable-pool-debug");
    for (size_t i = 0; i < WITNESS_COUNT; i++)
        if (!imports(apr.object, witnesses[i]))
            refuse(apr.path, "it calls its own pool functions directly, as after linking with "
                             "-Bsymbolic or -Bsymbolic-functions");
    const struct definition newer = definition_at(dlsym(RTLD_NEXT, "apr_pool_get_tag"));
    if (newer.object)
        refuse(newer.path, "it has the further pool functions of APR 2");
    dlerror(); /* the program must not find the failed look-up there */
    TN_STORE(has_passed, true);
}
