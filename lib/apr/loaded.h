/* The program and its libraries, as the dynamic loader has them in memory. */
#ifndef TN_APR_LOADED_H
#define TN_APR_LOADED_H

#include <link.h>
#include <stddef.h>
#include <stdint.h>

typedef ElfW(Sym) tn_symbol;

struct tn_loaded {
    size_t position; /* in the order of loading: 1 for the program, and 0 for no object */
    const char *path;
    uintptr_t base;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Dyn) * dynamic;
};

/* These return the first object after position `after` that defines the function, or that is linked
 * with the library of that name. */
struct tn_loaded tn_loaded_definer(size_t after, const char *function);
struct tn_loaded tn_loaded_user(size_t after, const char *soname);

struct tn_loaded tn_loaded_containing(const void *address);

/* The text of an entry in the dynamic section, such as DT_SONAME; or NULL. */
const char *tn_loaded_text(const struct tn_loaded *object, int tag);

/* Whether the object leaves it to the loader to find the function. -Bsymbolic-functions and
 * link-time optimisation show in nothing else. */
bool tn_loaded_imports(const struct tn_loaded *object, const char *function);

/* For each function that both define, points the symbol of `object` at the code of `replacement`.
 * Returns false if the system forbids writing to the symbol table. */
bool tn_loaded_redirect(const struct tn_loaded *object, const struct tn_loaded *replacement);

#endif
