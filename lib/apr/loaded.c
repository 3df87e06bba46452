#include "apr/loaded.h"

#include "os/base.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* The value of an entry in the object's dynamic section, or 0. */
static uintptr_t dynamic_value(const struct tn_loaded *object, int tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the object's base already, unless the section is read-only. */
static void *dynamic_table(const struct tn_loaded *object, int tag)
{
    const uintptr_t address = dynamic_value(object, tag);
    return (void *)(address && address < object->base ? address + object->base : address);
}

static const char *text_at(const struct tn_loaded *object, size_t offset)
{
    return (const char *)dynamic_table(object, DT_STRTAB) + offset;
}

const char *tn_loaded_text(const struct tn_loaded *object, int tag)
{
    const size_t offset = dynamic_value(object, tag);
    return offset ? text_at(object, offset) : nullptr;
}

/* Only a hash table tells. In GNU's, the last symbol ends the chain that starts latest. */
static size_t symbol_count(const struct tn_loaded *object)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        ElfW(Addr) filter[];
    } *const table = dynamic_table(object, DT_GNU_HASH);
    if (!table) {
        const uint32_t *const counts = dynamic_table(object, DT_HASH);
        return counts ? counts[1] : 0;
    }
    const uint32_t *const buckets = (const void *)&table->filter[table->filter_words];
    const uint32_t *const chains = buckets + table->bucket_count;
    size_t last = 0;
    for (size_t i = 0; i < table->bucket_count; i++)
        last = tn_max(last, buckets[i]);
    if (last == 0)
        return 0;
    while (!(chains[last - table->first_symbol] & 1))
        last++;
    return last + 1;
}

static bool is_defined_function(const tn_symbol *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && ELF32_ST_TYPE(symbol->st_info) == STT_FUNC;
}

static tn_symbol *definition(const struct tn_loaded *object, const char *function)
{
    tn_symbol *const symbols = dynamic_table(object, DT_SYMTAB);
    const char *const names = text_at(object, 0);
    for (size_t i = symbol_count(object); i-- > 0;)
        if (is_defined_function(&symbols[i]) && strcmp(names + symbols[i].st_name, function) == 0)
            return &symbols[i];
    return nullptr;
}

static const ElfW(Phdr) * segment_at(const struct tn_loaded *object, const void *address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *const segment = &object->segments[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return nullptr;
}

struct search {
    size_t after;
    bool (*matches)(const struct tn_loaded *object, const void *key);
    const void *key;
    struct tn_loaded object;
};

static int try_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *const search = context;
    struct tn_loaded *const object = &search->object;
    *object = (struct tn_loaded){.position = object->position + 1,
                                 .path = info->dlpi_name[0] ? info->dlpi_name
                                                            : (const char *)getauxval(AT_EXECFN),
                                 .base = info->dlpi_addr,
                                 .segments = info->dlpi_phdr,
                                 .segment_count = info->dlpi_phnum};
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object->dynamic = (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    return object->position > search->after && object->dynamic &&
           search->matches(object, search->key);
}

static struct tn_loaded find(struct search search)
{
    return dl_iterate_phdr(try_object, &search) ? search.object : (struct tn_loaded){};
}

static bool defines(const struct tn_loaded *object, const void *function)
{
    return definition(object, function) != nullptr;
}

static bool needs(const struct tn_loaded *object, const void *soname)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(text_at(object, entry->d_un.d_val), soname) == 0)
            return true;
    return false;
}

static bool contains(const struct tn_loaded *object, const void *address)
{
    return segment_at(object, address) != nullptr;
}

struct tn_loaded tn_loaded_definer(size_t after, const char *function)
{
    return find((struct search){.after = after, .matches = defines, .key = function});
}

struct tn_loaded tn_loaded_user(size_t after, const char *soname)
{
    return find((struct search){.after = after, .matches = needs, .key = soname});
}

struct tn_loaded tn_loaded_containing(const void *address)
{
    return find((struct search){.matches = contains, .key = address});
}

static bool table_names(const struct tn_loaded *object, int table_tag, int size_tag,
                        bool has_addends, const char *name)
{
    const char *const table = dynamic_table(object, table_tag);
    const tn_symbol *const symbols = dynamic_table(object, DT_SYMTAB);
    const char *const names = text_at(object, 0);
    const size_t table_bytes = table ? dynamic_value(object, size_tag) : 0;
    const size_t entry_bytes = has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    for (size_t offset = 0; offset < table_bytes; offset += entry_bytes) {
        const uint64_t info = ((const ElfW(Rel) *)(const void *)(table + offset))->r_info;
        const uint64_t symbol =
            sizeof(void *) == sizeof(Elf64_Addr) ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
        if (strcmp(names + symbols[symbol].st_name, name) == 0)
            return true;
    }
    return false;
}

bool tn_loaded_imports(const struct tn_loaded *object, const char *function)
{
    const bool has_addends = dynamic_value(object, DT_PLTREL) == DT_RELA;
    return table_names(object, DT_JMPREL, DT_PLTRELSZ, has_addends, function) ||
           table_names(object, DT_RELA, DT_RELASZ, true, function) ||
           table_names(object, DT_REL, DT_RELSZ, false, function);
}

/* The table may share its pages with code, which must stay executable throughout. */
static bool protect_symbols(const struct tn_loaded *object, int added_rights)
{
    const tn_symbol *const symbols = dynamic_table(object, DT_SYMTAB);
    const ElfW(Phdr) *const segment = segment_at(object, symbols);
    if (!segment)
        return false;
    const int rights = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                       (segment->p_flags & PF_X ? PROT_EXEC : 0);
    const uintptr_t start = tn_round_down((uintptr_t)symbols, (uintptr_t)getpagesize());
    const uintptr_t end = (uintptr_t)(symbols + symbol_count(object));
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): only while the table is changed */
    return mprotect((void *)start, end - start, rights | added_rights) == 0;
}

bool tn_loaded_redirect(const struct tn_loaded *object, const struct tn_loaded *replacement)
{
    if (!protect_symbols(object, PROT_WRITE))
        return false;
    const tn_symbol *const symbols = dynamic_table(replacement, DT_SYMTAB);
    for (size_t i = symbol_count(replacement); i-- > 0;) {
        tn_symbol *const replaced =
            is_defined_function(&symbols[i])
                ? definition(object, text_at(replacement, symbols[i].st_name))
                : nullptr;
        /* The loader adds the object's base, so the difference may wrap. */
        if (replaced)
            replaced->st_value = replacement->base + symbols[i].st_value - object->base;
    }
    protect_symbols(object, 0);
    return true;
}
