#include "apr/interposition.h"

#include "apr/exit.h"
#include "apr/loaded.h"
#include "apr/private_copy.h"
#include "os/base.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Every libapr calls these from outside its pool code. Link-time optimisation inlines the last four
 * even where it leaves the others to the loader. */
static const char *const witnesses[] = {
    "apr_palloc",         "apr_pool_initialize",  "apr_pool_cleanup_register", "apr_pool_tag",
    "apr_pool_terminate", "apr_pool_cleanup_run", "apr_pool_cleanup_for_exec"};

static const char loaded_first[] =
    "it is loaded first; link -ltarn-apr before it, or use LD_PRELOAD";

/* Any thread sets it. Two may both check. */
static atomic_bool has_passed;

/* Constant after the constructor. */
static bool has_failed_to_redirect;

/* No exit handler runs, since those of an APR program use pools. */
[[noreturn]] static void refuse(const char *library, const char *cause)
{
    fprintf(stderr, "libtarn-apr: cannot replace the pools of %s: %s\n", library, cause);
    _Exit(EXIT_FAILURE);
}

/* Returns why the layer cannot stand in for this libapr's pools, or NULL. */
static const char *flaw_of(const struct tn_loaded *apr)
{
    if (tn_loaded_imports(apr, "apr_palloc_debug"))
        return "it was built with --enable-pool-debug";
    for (size_t i = 0; i < sizeof witnesses / sizeof *witnesses; i++)
        if (!tn_loaded_imports(apr, witnesses[i]))
            return "it calls its own pool functions directly, as after linking with -Bsymbolic or "
                   "-Bsymbolic-functions, or with link-time optimisation (LTO)";
    return nullptr;
}

/* It cannot stop a program that has no APR: only one with pool functions of its own, ahead of
 * these. Returns the layer. */
static struct tn_loaded require_first_place(void)
{
    const struct tn_loaded layer = tn_loaded_containing(&has_passed);
    const struct tn_loaded first = tn_loaded_definer(0, "apr_palloc");
    if (first.position != layer.position)
        refuse(first.path, first.position == 1 ? "APR is linked into it statically" : loaded_first);
    return layer;
}

/* A layer that comes second is never called, so that is checked at load. And a caller may ask
 * libapr itself for a pool function, through RTLD_DEEPBIND or dlsym on its handle, even before APR
 * is initialised. So libapr's own symbols are made to lead here. */
__attribute__((constructor)) static void take_place(void)
{
    const int saved_errno = errno;
    const struct tn_loaded layer = require_first_place();
    const struct tn_loaded apr = tn_loaded_definer(layer.position, "apr_vformatter");
    if (apr.position && !flaw_of(&apr))
        has_failed_to_redirect = !tn_loaded_redirect(&apr, &layer);
    errno = saved_errno;
}

TN_SLOW static void check_libapr(void)
{
    const struct tn_loaded layer = require_first_place();
    const struct tn_loaded apr = tn_loaded_definer(layer.position, "apr_vformatter");
    if (!apr.position)
        refuse("libapr", loaded_first);
    const char *const flaw = flaw_of(&apr);
    if (flaw)
        refuse(apr.path, flaw);
    if (tn_loaded_definer(layer.position, "apr_pool_get_tag").position == apr.position)
        refuse(apr.path, "it has the further pool functions of APR 2");
    if (has_failed_to_redirect && getenv("APR_DEEPBIND"))
        refuse(apr.path, "APR_DEEPBIND is set, and the system forbids changing its symbol table");
    char copy[PATH_MAX];
    if (tn_apr_find_private_copy(&layer, &apr, copy))
        refuse(copy, "another libapr was loaded in its place; add this one to LD_PRELOAD, after "
                     "libtarn-apr.so");
}

void tn_apr_require_interposition(void)
{
    if (TN_LIKELY(TN_LOAD(has_passed)))
        return;
    const int saved_errno = errno;
    check_libapr();
    tn_apr_enable_reports();
    errno = saved_errno;
    TN_STORE(has_passed, true);
}
