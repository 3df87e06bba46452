/* Usage: host deep | plain PLUGIN
 *        host find LIBRARY FUNCTION...
 * Runs plugin.c, loaded with or without RTLD_DEEPBIND; or prints which file provides each function
 * that is looked up on the library's handle. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    void *const library =
        dlopen(argv[2], RTLD_NOW | (strcmp(argv[1], "deep") == 0 ? RTLD_DEEPBIND : 0));
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return EXIT_FAILURE;
    }
    if (strcmp(argv[1], "find") != 0)
        return ((int (*)(void))(uintptr_t)dlsym(library, "plugin_main"))();
    for (int i = 3; i < argc; i++) {
        Dl_info provider;
        if (dladdr(dlsym(library, argv[i]), &provider))
            printf("%s %s\n", provider.dli_sname, provider.dli_fname);
    }
    return EXIT_SUCCESS;
}
